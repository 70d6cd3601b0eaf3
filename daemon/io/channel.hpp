#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "daemon/io/descriptor.hpp"
#include "daemon/io/event_loop.hpp"
#include "daemon/io/tls.hpp"

namespace headrace::io {

class Stream;

/// Lines over a stream socket. Nothing blocks, and a peer with much to say takes turns with others.
class Channel {
 public:
  enum class End : std::uint8_t { hung_up, line_too_long, not_opened };
  struct Handlers {
    std::function<void(std::string_view line)> on_line;
    std::function<void(End)> on_end;  // no more lines will come, but sending may still work
    std::function<void()> on_sent = [] {};
    std::function<void()> on_gone = [] {};  // the socket is closed; the one that follows `close`
  };
  static constexpr std::chrono::seconds kLinger{10};

  /// A handler may close or destroy the channel. With `tls`, the peer must begin with a handshake.
  Channel(EventLoop& loop, Descriptor socket, std::size_t max_line, Handlers handlers,
          std::optional<Tls> tls = {});
  Channel(EventLoop& loop, std::shared_ptr<Stream> stream, std::size_t max_line, Handlers handlers);
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  void set_max_line(std::size_t bytes);
  /// While paused, it delivers no line and reads nothing.
  void set_paused(bool paused);
  /// Does nothing once the channel is closed or broken.
  void send(std::string text);
  /// The bytes that are still waiting for the peer.
  [[nodiscard]] std::size_t unsent() const;
  /// The reason for End::not_opened.
  [[nodiscard]] const std::string& fault() const;
  /// What was sent is still delivered, if the peer takes it within `linger`.
  void close(std::chrono::milliseconds linger = kLinger) noexcept;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace headrace::io

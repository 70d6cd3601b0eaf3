#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "daemon/io/channel.hpp"

namespace headrace::server {

using Clock = std::chrono::steady_clock;

/// A client's channel and the calls that are open on it. It takes no more lines while the client
/// is behind with its reading, or has its share of work under way. Calls hold it weakly.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  struct Handlers {
    std::function<void(std::string_view line)> on_line;
    std::function<void(io::Channel::End)> on_unreadable;
    std::function<void()> on_overflow;  // past kMaxUnsentBytes
    std::function<void()> on_gone;      // may destroy the connection
  };
  static constexpr std::size_t kMaxUnsentBytes = std::size_t{128} << 20;

  Connection(io::EventLoop& loop, io::Descriptor socket, std::optional<io::Tls> tls,
             std::size_t max_line, Handlers handlers);

  // Each is counted for as long as the result lives.
  /// Keeps the connection from being idle, and open after the client has stopped sending.
  [[nodiscard]] io::Subscription open_call() { return count_in(&Connection::open_calls_); }
  /// A call that makes work, rather than waits for a job.
  [[nodiscard]] io::Subscription start_work() { return count_in(&Connection::at_work_); }
  [[nodiscard]] io::Subscription hold_input() { return count_in(&Connection::holds_); }

  void send(std::string line);
  /// Finds out whether a client that has stopped sending has gone altogether.
  void probe();
  void close(std::chrono::milliseconds linger = io::Channel::kLinger);

  [[nodiscard]] io::Channel& channel() { return channel_; }
  [[nodiscard]] bool is_closed() const { return closed_; }
  [[nodiscard]] bool is_congested() const;
  [[nodiscard]] std::size_t open_calls() const { return open_calls_; }
  /// For how long no call has been open.
  [[nodiscard]] Clock::duration idle_time() const;

 private:
  io::Subscription count_in(std::size_t Connection::* counter);
  void on_end(io::Channel::End end);
  void regulate();

  Handlers handlers_;
  std::size_t open_calls_ = 0;
  std::size_t at_work_ = 0;
  std::size_t holds_ = 0;
  Clock::time_point last_active_ = Clock::now();
  bool hung_up_ = false;
  bool probed_ = false;
  bool closed_ = false;
  io::Channel channel_;
};

}  // namespace headrace::server

#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <thread>

#include "core/stream/bell.hpp"
#include "core/stream/pipe.hpp"
#include "core/stream/ring.hpp"

namespace headrace {

/// A thread that reads a pipe into a ring, as far as that has room.
class Feed {
 public:
  /// The first `skipped` bytes are thrown away.
  Feed(const Pipe& pipe, Index skipped, std::shared_ptr<Ring> ring, Bell& bell);

  [[nodiscard]] bool has_ended() const { return has_ended_; }

 private:
  void pump(const Pipe& pipe, Index skipped, const std::stop_token& stop);

  std::shared_ptr<Ring> ring_;
  Bell* bell_;
  std::atomic<bool> has_ended_ = false;
  std::jthread thread_;
};

/// Takes a stream's bytes in order. It is first called with none, and is destroyed at the end.
using Sink = std::function<void(ConstBytes, const std::stop_token&)>;

Sink sink_into(const Pipe& pipe);

/// A thread that passes a ring's bytes to a sink.
class Drain {
 public:
  Drain(Sink sink, Bell& bell);

  /// The header goes first. Until a byte has gone, another ring may take its place.
  void attach(std::shared_ptr<Ring> ring, std::string header = "");
  /// Ends the sink once all that the ring holds has gone.
  void close();
  /// The same, and waits for that.
  void finish();

 private:
  struct Source {
    std::shared_ptr<Ring> ring;
    std::string header;
  };

  void pump(const Sink& sink, const std::stop_token& stop);
  [[nodiscard]] Source source() const;

  Bell* bell_;
  mutable std::mutex mutex_;
  Source source_;
  std::atomic<bool> is_closing_ = false;
  std::atomic<bool> has_ended_ = false;
  std::jthread thread_;
};

}  // namespace headrace

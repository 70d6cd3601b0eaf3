#pragma once

#include <chrono>
#include <functional>
#include <initializer_list>
#include <memory>

#include "daemon/io/descriptor.hpp"

namespace boost::asio {
class io_context;  // NOLINT(readability-identifier-naming): Asio's name.
}

namespace headrace::io {

/// Keeps a callback registered: once it is reset or destroyed, the callback is not called again.
using Subscription = std::shared_ptr<void>;

/// The program's one thread. Every callback runs within `run_until`, so nothing needs a lock.
/// It must outlive whatever is made from it.
class EventLoop {
 public:
  EventLoop();
  EventLoop(const EventLoop&) = delete;
  EventLoop& operator=(const EventLoop&) = delete;
  ~EventLoop();

  void run_until(const std::function<bool()>& done);
  /// Lets closed connections send what they have left, for no longer than `limit`.
  void drain(std::chrono::milliseconds limit);

  /// The one method that any thread may call.
  void post(std::function<void()> action);
  [[nodiscard]] Subscription after(std::chrono::milliseconds delay, std::function<void()> action);
  [[nodiscard]] Subscription on_signals(std::initializer_list<int> signals,
                                        std::function<void()> action);

  [[nodiscard]] boost::asio::io_context& context() { return *context_; }

 private:
  std::unique_ptr<boost::asio::io_context> context_;
};

}  // namespace headrace::io

#pragma once

#include <condition_variable>
#include <cstdint>
#include <exception>
#include <mutex>
#include <stop_token>

namespace headrace {

/// How the threads of one job's pipes tell each other that something has changed, or failed.
class Bell {
 public:
  void ring() {
    const std::scoped_lock lock(mutex_);
    ++rings_;
    rung_.notify_all();
  }
  /// The first failure is kept, and `check` and `wait` throw it from then on.
  void fail(std::exception_ptr failure) {
    const std::scoped_lock lock(mutex_);
    if (!failure_) failure_ = std::move(failure);
    rung_.notify_all();
  }

  /// Returns how often it has rung.
  std::uint64_t check() const {
    const std::scoped_lock lock(mutex_);
    if (failure_) std::rethrow_exception(failure_);
    return rings_;
  }
  /// Returns false if it was stopped before the condition held.
  template <class Condition>
  bool wait(const Condition& holds, const std::stop_token& stop = {}) {
    std::unique_lock lock(mutex_);
    rung_.wait(lock, stop, [&] { return failure_ || holds(); });
    if (failure_) std::rethrow_exception(failure_);
    return !stop.stop_requested();
  }
  void wait_past(std::uint64_t rings) {
    wait([&] { return rings_ != rings; });
  }

 private:
  mutable std::mutex mutex_;
  std::condition_variable_any rung_;
  std::uint64_t rings_ = 0;
  std::exception_ptr failure_;
};

}  // namespace headrace

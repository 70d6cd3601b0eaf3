#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace headrace::worker {

/// Gives each call a thread at once, so that a cancel is heard while a run blocks. Threads are used
/// again, because a new one costs as much as a small job does. Its destructor waits for the calls.
class CallThreads {
 public:
  /// The call must not throw.
  void start(std::function<void()> call);

 private:
  void work(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any started_;
  std::deque<std::function<void()>> calls_;
  std::size_t idle_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace headrace::worker

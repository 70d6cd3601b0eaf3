#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "core/base/units.hpp"

namespace headrace {

/// The cores that this process may run on.
int available_cores();

/// Starts tasks in the order posted, so a pool of one thread is an in-order queue. Its destructor
/// runs those that are left.
class ThreadPool {
 public:
  /// `name` labels the threads in top and in profilers. With a `niceness`, they get less of a
  /// core that others want too.
  ThreadPool(const char* name, int threads, int niceness = 0);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  [[nodiscard]] int size() const { return static_cast<int>(threads_.size()); }

  /// The task must not throw.
  void post(std::function<void()> task);

  /// Calls body(0) to body(count - 1), and rethrows the first exception. The caller works too, so
  /// a busy pool slows this down but never stalls it.
  void parallel_for(Index count, const std::function<void(Index)>& body);

 private:
  void work(int niceness);

  std::mutex mutex_;
  std::condition_variable posted_;
  std::deque<std::function<void()>> tasks_;
  bool stopping_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace headrace

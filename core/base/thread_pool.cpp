#include "core/base/thread_pool.hpp"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <exception>
#include <memory>
#include <utility>

#include "core/base/cgroup.hpp"

namespace headrace {
namespace {

/// The shared state of one parallel_for. Helpers that start after it has returned find no index
/// left, and so never touch the body.
class Loop {
 public:
  Loop(Index count, const std::function<void(Index)>& body) : count_(count), body_(&body) {}

  void help() {
    std::unique_lock lock(mutex_);
    while (next_ < count_ && !failure_) {
      const Index index = next_++;
      ++running_;
      lock.unlock();
      std::exception_ptr failure;
      try {
        (*body_)(index);
      } catch (...) {
        failure = std::current_exception();
      }
      lock.lock();
      if (!failure_) failure_ = std::move(failure);
      --running_;
    }
    if (running_ == 0) idle_.notify_all();
  }

  void join() {
    std::unique_lock lock(mutex_);
    idle_.wait(lock, [this] { return running_ == 0; });
    next_ = count_;
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

 private:
  std::mutex mutex_;
  std::condition_variable idle_;
  Index count_;
  Index next_ = 0;
  int running_ = 0;
  const std::function<void(Index)>* body_;
  std::exception_ptr failure_;
};

int allowed_cores() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return static_cast<int>(std::thread::hardware_concurrency());  // more than a cpu_set_t holds
}

}  // namespace

int available_cores() {
  // More threads than a quota pays for would spend it early, and then all be stopped.
  const double allowed = allowed_cores();
  return static_cast<int>(std::ceil(std::min(allowed, cgroup_limits().cores.value_or(allowed))));
}

ThreadPool::ThreadPool(const char* name, int threads, int niceness) {
  for (int i = 0; i < threads; ++i) {
    std::jthread& thread = threads_.emplace_back([this, niceness] { work(niceness); });
    pthread_setname_np(thread.native_handle(), name);
  }
}

ThreadPool::~ThreadPool() {
  const std::scoped_lock lock(mutex_);
  stopping_ = true;
  posted_.notify_all();
}

void ThreadPool::post(std::function<void()> task) {
  {
    const std::scoped_lock lock(mutex_);
    tasks_.push_back(std::move(task));
  }
  posted_.notify_one();
}

void ThreadPool::parallel_for(Index count, const std::function<void(Index)>& body) {
  const auto loop = std::make_shared<Loop>(count, body);
  for (Index helper = 1; helper < std::min<Index>(count, size()); ++helper) {
    post([loop] { loop->help(); });
  }
  loop->help();
  loop->join();
}

void ThreadPool::work(int niceness) {
  [[maybe_unused]] const int level = ::nice(niceness);  // which Linux keeps for each thread
  while (true) {
    std::unique_lock lock(mutex_);
    posted_.wait(lock, [this] { return stopping_ || !tasks_.empty(); });
    if (tasks_.empty()) return;
    const std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
  }
}

}  // namespace headrace

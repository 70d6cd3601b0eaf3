#include "daemon/worker/call_threads.hpp"

#include <pthread.h>

#include <utility>

namespace headrace::worker {

void CallThreads::start(std::function<void()> call) {
  {
    const std::scoped_lock lock(mutex_);
    calls_.push_back(std::move(call));
    if (calls_.size() > idle_) {
      threads_.emplace_back([this](const std::stop_token& stop) { work(stop); });
      ++idle_;
    }
  }
  started_.notify_one();
}

void CallThreads::work(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "call");
  std::unique_lock lock(mutex_);
  while (started_.wait(lock, stop, [this] { return !calls_.empty(); })) {
    std::function<void()> call = std::move(calls_.front());
    calls_.pop_front();
    --idle_;
    lock.unlock();
    std::exchange(call, nullptr)();
    lock.lock();
    ++idle_;
  }
}

}  // namespace headrace::worker

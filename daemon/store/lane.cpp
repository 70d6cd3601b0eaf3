#include "daemon/store/lane.hpp"

#include <utility>

namespace headrace::store {

Lane::Lane(io::EventLoop& loop, Database database)
    : loop_(&loop),
      tables_(std::move(database)),
      thread_([this](const std::stop_token& stop) { serve(stop); }) {}

void Lane::run(Task task, Done done) {
  awaited_->push_back(std::move(done));
  {
    const std::scoped_lock lock(mutex_);
    tasks_.push_back(std::move(task));
  }
  added_.notify_one();
}

void Lane::serve(const std::stop_token& stop) {
  while (const Task task = take(stop)) {
    std::optional<proto::Failure> failure;
    try {
      task(tables_);
    } catch (const std::exception& error) {
      failure = proto::Failure(proto::kind::kUnavailable, "the daemon's database failed: {}",
                               error.what());
    }
    loop_->post([weak = std::weak_ptr(awaited_), failure = std::move(failure)] {
      const auto awaited = weak.lock();
      if (!awaited) return;
      const Done done = std::move(awaited->front());
      awaited->pop_front();
      done(failure);
    });
  }
}

/// Nothing, once the lane is being destroyed.
Lane::Task Lane::take(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  added_.wait(lock, stop, [this] { return !tasks_.empty(); });
  if (stop.stop_requested()) return {};
  Task task = std::move(tasks_.front());
  tasks_.pop_front();
  return task;
}

}  // namespace headrace::store

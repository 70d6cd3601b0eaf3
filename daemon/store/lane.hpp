#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "daemon/io/event_loop.hpp"
#include "daemon/store/tables.hpp"
#include "proto/failure.hpp"

namespace headrace::store {

/// A connection with a thread of its own, so that the loop never waits for the disk.
class Lane {
 public:
  using Task = std::function<void(Tables&)>;
  using Done = std::function<void(const std::optional<proto::Failure>&)>;

  Lane(io::EventLoop& loop, Database database);

  /// Tasks run in order. `done` runs on the loop, unless the lane has been destroyed.
  void run(Task task, Done done);
  [[nodiscard]] bool is_idle() const { return awaited_->empty(); }

 private:
  void serve(const std::stop_token& stop);
  Task take(const std::stop_token& stop);

  io::EventLoop* loop_;
  Tables tables_;
  // Only the loop touches these, as they hold what belongs to it.
  std::shared_ptr<std::deque<Done>> awaited_ = std::make_shared<std::deque<Done>>();
  std::mutex mutex_;
  std::condition_variable_any added_;
  std::deque<Task> tasks_;
  std::jthread thread_;
};

}  // namespace headrace::store

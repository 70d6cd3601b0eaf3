#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <unordered_map>

#include "daemon/jobs/running_job.hpp"
#include "daemon/jobs/waiting_line.hpp"

namespace headrace::jobs {

struct QueueLimits {
  std::size_t running = 8;  // on each worker
  std::size_t queued = 100'000;
  std::size_t attempts = 5;
};

/// Decides when each stored job starts, and whether it is tried again.
class Scheduler {
 public:
  struct Events {
    std::function<void(LiveJob&)> on_start;
    std::function<void(LiveJob&)> on_progress;
    std::function<void(LiveJob&, const proto::Failure& cause)> on_requeue;
    std::function<void(LiveJob&, LiveJob::Ending)> on_end;  // the scheduler then has done with it
  };

  Scheduler(io::EventLoop& loop, store::Store& store, WorkerPool& pool, QueueLimits limits,
            Events events);

  /// The job must live until its `on_end`.
  void add(LiveJob& job);
  /// Starts jobs while there is room.
  void start_waiting();
  void cancel(LiveJob& job, const proto::Failure& reason);
  void set_limits(QueueLimits limits) { limits_ = limits; }
  /// Stops the running jobs, which are queued again, and starts no more.
  void close();
  [[nodiscard]] bool is_idle() const { return running_.empty(); }

 private:
  using Class = WaitingLine::Class;
  enum class Step : std::uint8_t { none, loading, marking, marked };
  struct Waiting {
    LiveJob* job;
    Step step = Step::none;
  };

  bool start_suspect();
  bool start_next();
  [[nodiscard]] std::optional<Class> whose_turn() const;
  bool make_ready(store::Serial serial);
  void load_spec(store::Serial serial);
  void take_step(store::Serial serial, Step step, const LiveJob::Ending& failure);
  void start(store::Serial serial, std::chrono::seconds probation);
  void on_outcome(LiveJob& job, const Outcome& outcome);
  void on_loss(LiveJob& job, const Outcome& outcome);
  void requeue(LiveJob& job, const proto::Failure& cause);
  void lose_patience_after(std::chrono::seconds delay);

  io::EventLoop* loop_;
  store::Store* store_;
  WorkerPool* pool_;
  QueueLimits limits_;
  Events events_;
  bool closed_ = false;

  std::unordered_map<store::Serial, Waiting> waiting_;  // in the line, or suspects
  WaitingLine line_;
  /// The latest to have started is first, since it is the likeliest cause.
  std::deque<store::Serial> suspects_;
  io::Subscription patience_;
  bool is_impatient_ = false;
  std::map<store::Serial, RunningJob> running_;
  std::size_t running_below_high_ = 0;
  std::uint64_t starts_ = 0;
};

}  // namespace headrace::jobs

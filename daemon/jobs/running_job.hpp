#pragma once

#include <chrono>
#include <functional>

#include "daemon/jobs/attempt.hpp"
#include "daemon/jobs/live_job.hpp"

namespace headrace::jobs {

/// A job's attempt, with the clocks that go with it: its timeout, its probation, and the notes from
/// which the next daemon learns that it was running, and for how long.
class RunningJob {
 public:
  /// `events.on_end` may destroy it.
  RunningJob(io::EventLoop& loop, store::Store& store, WorkerPool& pool, LiveJob& job,
             std::chrono::seconds probation, Attempt::Events events);

  /// Keeps what can be resumed.
  void stop() { attempt_.stop(); }
  /// The job ends for this reason, unless it is already being published.
  void interrupt(const proto::Failure& reason);

 private:
  using Clock = std::chrono::steady_clock;

  void update_tally();
  void take_note();

  io::EventLoop* loop_;
  store::Store* store_;
  LiveJob* job_;
  Clock::time_point counted_until_ = Clock::now();
  Clock::time_point probation_end_;
  io::Subscription deadline_;
  io::Subscription next_note_;
  Attempt attempt_;
};

/// Stores how the job has fared, with the next commit.
void note_tally(store::Store& store, const LiveJob& job, const store::Tally& tally);

}  // namespace headrace::jobs

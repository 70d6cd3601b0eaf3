#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "daemon/jobs/worker.hpp"
#include "proto/report.hpp"

namespace headrace::jobs {

/// Takes one job through a worker: prepare, then run and finish for each pass. A job that fails or
/// is cancelled ends only after its leftovers are discarded. It must live until it has ended.
class JobRun {
 public:
  /// Told at once how the job stands, and then of every change up to its end.
  using Observer = std::function<void(const JobRun&)>;

  JobRun(Worker& worker, proto::Json checked_job, std::optional<std::string> trace = {});

  void observe(Observer observer);
  /// Tells a job that is yet to be prepared what its plan will be.
  void expect(const proto::Json& plan);
  void start();
  /// A job whose outputs are already being published still succeeds.
  void cancel(const std::string& reason);
  void record_usage(const proto::Json& usage);

  [[nodiscard]] const std::string& id() const { return id_; }
  [[nodiscard]] proto::State state() const { return state_; }
  [[nodiscard]] bool has_ended() const { return proto::has_ended(state_); }
  /// Whether the job passed its checks, so that work began.
  [[nodiscard]] bool was_prepared() const { return !segments_.empty(); }
  /// Whether it may wait on another program without end.
  [[nodiscard]] bool uses_pipes() const { return uses_pipes_; }
  [[nodiscard]] const proto::Json& report() const { return report_; }
  [[nodiscard]] const std::optional<proto::Failure>& failure() const { return failure_; }
  [[nodiscard]] double queued_seconds() const { return queued_seconds_; }

 private:
  using Clock = std::chrono::steady_clock;

  void call(const char* method, proto::Json params, std::function<void(const proto::Json&)> next);
  void adopt_plan(const proto::Json& plan);
  void run_pass(std::size_t pass);
  void finish_pass(std::size_t pass);
  void abandon(const proto::Failure& cause);
  void enter(proto::State state);
  void notify();
  [[nodiscard]] double seconds_in_state() const;

  Worker* worker_;
  std::string id_;
  proto::Json job_;
  std::optional<std::string> trace_;
  std::vector<Observer> observers_;

  proto::State state_ = proto::State::queued;
  Clock::time_point entered_state_ = Clock::now();
  double queued_seconds_ = 0;
  proto::Json report_;
  std::vector<std::size_t> segments_;  // of each pass
  std::int64_t planned_tiles_ = 0;     // negative for an endless job
  bool uses_pipes_ = false;
  std::optional<proto::Failure> cancellation_;
  std::optional<proto::Failure> failure_;
};

}  // namespace headrace::jobs

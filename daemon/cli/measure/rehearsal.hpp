#pragma once

#include <chrono>
#include <optional>

#include "daemon/cli/local_workers.hpp"
#include "daemon/cli/measure/sample.hpp"

namespace headrace::cli {

/// Runs a sample of a job again and again, on one worker, within a time. Calls throw Failure.
class Rehearsal {
 public:
  using Seconds = std::chrono::duration<double>;

  /// Checks the job, and chooses the largest sample that leaves time for a search.
  Rehearsal(const proto::Json& job, proto::Json settings, Seconds time);

  /// The worker's answer to `plan`, for the whole job.
  [[nodiscard]] const proto::Json& planned() const { return planned_; }
  [[nodiscard]] std::int64_t sample_bytes() const { return sample_.bytes; }

  /// Gives its seconds. It also fails if the options would not be used, for the whole job or here.
  double run(const proto::Json& options);
  [[nodiscard]] bool has_time_for(int runs) const;

 private:
  using Clock = std::chrono::steady_clock;

  LocalWorkers& workers();
  proto::Json plan(const proto::Json& job);
  proto::Json describe_largest_input();
  void choose_sample(Seconds time_for_a_run);
  void check_suits_whole_job(const proto::Json& options);
  /// Gives the report.
  proto::Json perform(proto::Json job, Seconds limit);

  proto::Json job_;
  proto::Json settings_;
  std::chrono::time_point<Clock, Seconds> deadline_;
  StandIns stand_ins_;  // before the workers, which must have gone when it is removed
  std::optional<LocalWorkers> workers_;
  proto::Json planned_;
  Sample sample_;
  Seconds one_run_{};     // with the defaults, and all that surrounds it
  proto::Json warnings_;  // that the defaults give
  proto::Json checked_options_ = proto::Json::object();
};

}  // namespace headrace::cli

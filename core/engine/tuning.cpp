// The part of a Preparation that applies stored options.

#include <utility>

#include "core/engine/preparation.hpp"

namespace headrace {
namespace {

double moved_bytes(const CheckedJob& job) {
  double bytes = 0;
  for (const PassSummary& pass : job.summary.passes)
    bytes += static_cast<double>(pass.read_bytes + pass.written_bytes);
  return bytes;
}

}  // namespace

std::unique_ptr<CheckedJob> Preparation::check_afresh() {
  constexpr double kTolerable = 1.02;
  std::unique_ptr<CheckedJob> job = check(*job_, checker_->budgets());
  if (!job_->tuner.find || job->summary.uses_pipes) return job;

  Profile profile = profile_of(*job, *means_.files, checker_->precision(*job_));
  // A tuning comes from a job of another size, and perhaps from other budgets.
  if (const std::string tuning = job_->tuner.find(profile); !tuning.empty()) {
    try {
      std::unique_ptr<CheckedJob> tuned = check_tuned(tuning, checker_->budgets());
      if (moved_bytes(*tuned) <= kTolerable * moved_bytes(*job)) job = std::move(tuned);
    } catch (const Error& error) {
      if (error.kind != ErrorKind::budget && error.kind != ErrorKind::output) throw;
    }
  }
  job->summary.profile = std::move(profile);
  return job;
}

std::unique_ptr<CheckedJob> Preparation::check_tuned(const std::string& tuning,
                                                     const Budgets& budgets) {
  Job tuned = *job_;
  if (!tuning.empty()) tuned.options = tuned.tuner.apply(tuning);
  std::unique_ptr<CheckedJob> job = check(tuned, budgets);
  job->summary.tuning = tuning;
  return job;
}

}  // namespace headrace

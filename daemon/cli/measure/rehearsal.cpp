#include "daemon/cli/measure/rehearsal.hpp"

#include <algorithm>
#include <utility>

namespace headrace::cli {
namespace {

using namespace std::chrono_literals;
using proto::Failure;
using proto::Json;
using proto::kind::kInvalid;

constexpr int kRunsInASearch = 160;  // a full one has 120, and also compiles
constexpr auto kTimeToCompile = 20s;

Json with_options(Json job, const Json& options) {
  job["options"].update(options);
  return job;
}

double moved_bytes(const Json& planned) {
  const Json& plan = planned.at("plan");
  return plan.at("read_bytes").get<double>() + plan.at("written_bytes").get<double>();
}

}  // namespace

Rehearsal::Rehearsal(const Json& job, Json settings, Seconds time)
    : job_(with_options(job, {{"overwrite", true}})),
      settings_(std::move(settings)),
      deadline_(Clock::now() + time) {
  planned_ = plan(job_);
  if (planned_.at("uses_pipes"))
    throw Failure(kInvalid, "a job with a pipe cannot be run twice, so it cannot be tuned");
  settings_["device"] = planned_["plan"].at("device");
  choose_sample(time / kRunsInASearch);
}

double Rehearsal::run(const Json& options) {
  constexpr int kSlowestWorthTiming = 10;
  if (options != checked_options_) check_suits_whole_job(options);
  const Json report = perform(with_options(sample_.job, options),
                              (kSlowestWorthTiming * one_run_) + kTimeToCompile);
  for (const Json& warning : report.at("warnings")) {
    // Such as that a transfer path is missing, and another was taken.
    if (std::ranges::find(warnings_, warning) == warnings_.end() && !options.empty())
      throw Failure(kInvalid, "{}", warning.get<std::string>());
  }
  return report.at("seconds");
}

bool Rehearsal::has_time_for(int runs) const {
  return Clock::now() + (runs * one_run_) < deadline_;
}

LocalWorkers& Rehearsal::workers() { return workers_ ? *workers_ : workers_.emplace(settings_); }

Json Rehearsal::plan(const Json& job) {
  proto::Answer answer = workers().plan(job);
  if (answer.failure) throw Failure(*answer.failure);
  return std::move(answer.result);
}

Json Rehearsal::describe_largest_input() {
  const Json& inputs = planned_.at("profile").at("inputs");
  if (inputs.empty()) return nullptr;
  const auto largest = std::ranges::max_element(inputs, std::less{});
  return workers().describe(job_.at("inputs").at(largest.key())).result;
}

void Rehearsal::choose_sample(Seconds time_for_a_run) {
  const auto is_accepted = [this](const Sample& sample) {
    return !workers().plan(sample.job).failure;
  };
  std::optional<Failure> refusal;
  for (const auto& ways :
       samples_of(stand_ins_.redirected(job_), planned_, describe_largest_input())) {
    const auto sample = std::ranges::find_if(ways, is_accepted);
    if (sample == ways.end()) continue;
    const Seconds limit = std::max<Seconds>(deadline_ - Clock::now(), kTimeToCompile);
    const Seconds before = one_run_;
    try {
      perform(sample->job, limit);  // compiles its kernels, and brings its data into the cache
      const auto began = Clock::now();
      warnings_ = perform(sample->job, limit).at("warnings");
      one_run_ = Clock::now() - began;
      sample_ = *sample;
    } catch (const Failure& failure) {
      // Indices in the data may point past the end of a sample, and not of the whole.
      if (failure.kind == proto::kind::kCancelled) throw;
      refusal = failure;
      if (!sample_.job.is_null() || !has_time_for(0)) break;
      continue;
    }
    const double growth = before > 0s ? std::clamp(one_run_ / before, 2.0, 8.0) : 2.0;
    if (growth * one_run_ > time_for_a_run) break;
  }
  if (!sample_.job.is_null()) return;
  if (refusal && refusal->kind != "timeout") throw Failure(*refusal);
  throw Failure(kInvalid, "no sample of the job ends in time; give a longer --time");
}

/// Small tiles may suit a sample of a product or a filter, and make the whole read far more.
void Rehearsal::check_suits_whole_job(const Json& options) {
  constexpr double kTolerable = 1.02;
  const double more = moved_bytes(plan(with_options(job_, options))) / moved_bytes(planned_);
  if (more > kTolerable && options.contains("chunk"))
    throw Failure(kInvalid, "the whole job would move {:.2f} times the bytes", more);
  checked_options_ = options;
}

Json Rehearsal::perform(Json job, Seconds limit) {
  job["options"]["timeout"] = limit.count();
  LocalResult result = workers().run_once(job);
  if (result.failure) workers_.reset();  // which may have been told to stop
  stand_ins_.empty();
  if (result.failure) throw Failure(*result.failure);
  return std::move(result.report);
}

}  // namespace headrace::cli

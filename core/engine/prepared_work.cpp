#include "core/engine/prepared_work.hpp"

#include "core/base/error.hpp"

namespace headrace {
namespace {

Storage storage_for(CheckedJob& job, const Pouring& pouring, const Runner::Means& means) {
  auto arrays =
      job.destinations.create(means.work_id);  // and the folders that the scratch may be in
  arrays.merge(pouring.arrays());
  return {job, std::move(arrays), Scratch(*means.files, means.scratch_folder, means.work_id)};
}

}  // namespace

PreparedWork::PreparedWork(std::unique_ptr<CheckedJob> job, std::shared_ptr<Runner> runner)
    : job_(std::move(job)),
      runner_(std::move(runner)),
      pouring_(job_->job, job_->destinations, job_->orders, job_->flow_bytes, *runner_),
      storage_(storage_for(*job_, pouring_, runner_->means())) {
  for (BoundSweep& bound :
       runner_->bind(job_->planned.plan.sweeps(), std::bind_front(&Storage::array, &storage_))) {
    bound_[bound.sweep] = std::move(bound);
  }
}

const Pass& PreparedWork::pass_at(std::size_t number) const {
  if (number < job_->planned.plan.passes.size()) return job_->planned.plan.passes[number];
  throw Error(ErrorKind::invalid, "the plan has no pass {}", number);
}

void PreparedWork::run(std::size_t pass, const std::vector<Index>& segments) {
  const Sweep& sweep = pass_at(pass).sweep;
  for (const Index segment : segments) {
    if (segment >= 0 && segment < sweep.segments) continue;
    throw Error(ErrorKind::invalid, "pass {} has no segment {}", pass, segment);
  }
  runner_->collect();
  if (!segments.empty()) pouring_.run(bound_.at(&sweep), segments);
}

Conclusion PreparedWork::finish(std::size_t pass) {
  const std::scoped_lock lock(finishing_);
  for (const Sweep& sweep : pass_at(pass).closing) pouring_.run(bound_.at(&sweep), {0});
  if (pass + 1 < job_->planned.plan.passes.size()) {
    for (const std::size_t number : pass_at(pass).spent) storage_.release(number);
    return {};
  }

  pouring_.finish(std::bind_front(&Storage::array, &storage_));
  Conclusion conclusion = storage_.seal();
  runner_->check_not_cancelled();
  storage_.publish();
  return conclusion;
}

}  // namespace headrace

#include "core/engine/prepared_work.hpp"

#include "core/base/error.hpp"
#include "core/pipeline/trace.hpp"

namespace headrace {

PreparedWork::PreparedWork(std::unique_ptr<const CheckedJob> job, Storage storage,
                           Pipeline& pipeline, const KernelMaker& make_kernel,
                           ThreadPool& compilers, std::ofstream trace)
    : job_(std::move(job)),
      storage_(std::move(storage)),
      pipeline_(&pipeline),
      trace_(std::move(trace)) {
  if (trace_.is_open()) account_.trace.emplace();
  std::vector<std::pair<const Task*, std::unique_ptr<Kernel>*>> wanted;
  for (const Sweep* sweep : job_->planned.plan.sweeps()) {
    BoundSweep& bound = bound_[sweep];
    bound.sweep = sweep;
    for (const Stored* stored : sweep->storage()) bound.arrays[stored] = storage_.array(*stored);
    bound.kernels.resize(sweep->tasks.size());
    for (std::size_t i = 0; i < sweep->tasks.size(); ++i) {
      wanted.emplace_back(&sweep->tasks[i], &bound.kernels[i]);
    }
  }
  compilers.parallel_for(std::ssize(wanted),
                         [&](Index i) { *wanted[i].second = make_kernel(*wanted[i].first); });
}

PreparedWork::~PreparedWork() {
  if (account_.trace) write_trace(trace_, std::move(*account_.trace));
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
  if (!segments.empty()) pipeline_->run(bound_.at(&sweep), segments, account_);
}

Conclusion PreparedWork::finish(std::size_t pass) {
  const std::scoped_lock lock(finishing_);
  for (const Sweep& sweep : pass_at(pass).closing) pipeline_->run(bound_.at(&sweep), {0}, account_);
  if (pass + 1 < job_->planned.plan.passes.size()) {
    for (const std::size_t number : pass_at(pass).spent) storage_.release(number);
    return {};
  }

  Conclusion conclusion = storage_.seal();
  pipeline_->check_not_cancelled(account_);
  storage_.publish();
  return conclusion;
}

void PreparedWork::cancel() { pipeline_->cancel(account_); }

}  // namespace headrace

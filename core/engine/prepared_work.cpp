#include "core/engine/prepared_work.hpp"

#include <algorithm>
#include <iterator>

#include "core/plan/segments.hpp"

namespace headrace {
namespace {

/// It goes on with the first pass that is unfinished, or else the last.
Resumption resumption_of(const std::vector<Pass>& passes, const Progress& progress) {
  Resumption resume{.pass = passes.size()};
  for (std::size_t number = 0; number < passes.size(); ++number) {
    const Pass& pass = passes[number];
    std::vector<Index> done;
    for (Index segment = 0; segment < pass.sweep.segments; ++segment) {
      if (!progress.has(number, segment)) continue;
      done.push_back(segment);
      resume.tiles += steps_of_segment(pass.sweep, segment);
    }
    const bool is_closed = progress.closed.contains(number);
    for (const Sweep& sweep : pass.closing) resume.tiles += is_closed ? sweep.steps() : 0;
    const bool is_whole = is_closed && std::ssize(done) == pass.sweep.segments;
    if (number > resume.pass || (is_whole && number + 1 < passes.size())) continue;
    resume.pass = number;
    resume.segments = std::move(done);
  }
  return resume;
}

}  // namespace

PreparedWork::PreparedWork(std::unique_ptr<CheckedJob> job, std::shared_ptr<Runner> runner,
                           Keeping keeping)
    : job_(std::move(job)),
      runner_(std::move(runner)),
      keeping_(std::move(keeping)),
      pouring_(job_->job, job_->destinations, job_->orders, job_->flow_bytes, *runner_),
      storage_(*job_, open_outputs(), *runner_, keeping_.scratch.get()) {
  job_->summary.resume = resumption_of(passes(), keeping_.history.progress);
  if (keeping_.history.inputs && !keeping_.joins) take_up();
  bind();
  if (!keeping_.scratch) {
    for (PassSummary& pass : job_->summary.passes) pass.divisible = false;
    return;
  }
  if (keeping_.turns && !keeping_.history.inputs) save({});  // for the other machines to find
  checkpointer_.emplace(keeping_.interval, std::bind_front(&PreparedWork::save, this),
                        [this] { runner_->cancel(); });
}

Destinations::Arrays PreparedWork::open_outputs() {
  const std::string& id = runner_->means().work_id;
  const std::optional<std::string>& mark = keeping_.history.mark;
  Destinations& destinations = job_->destinations;
  auto arrays =
      keeping_.joins ? destinations.join(id, mark.value_or("")) : destinations.create(id, mark);
  if (keeping_.scratch && !mark) keeping_.journal->record_mark(destinations.mark());
  arrays.merge(pouring_.arrays());
  return arrays;
}

void PreparedWork::take_up() {
  const std::size_t first = job_->summary.resume.pass;
  if (!storage_.has_kept_all(first))
    throw Unusable(ErrorKind::output, "some of its temporaries are gone");
  keeping_.journal->sync();  // its writer may have died before it could
  for (std::size_t pass = 0; pass < first; ++pass) storage_.release_spent(pass);
  has_saved_ = true;
}

void PreparedWork::bind() {
  std::vector<const Sweep*> sweeps;
  for (std::size_t number = job_->summary.resume.pass; number < passes().size(); ++number) {
    if (keeping_.joins && !job_->summary.passes[number].divisible) continue;
    sweeps.push_back(&passes()[number].sweep);
    if (keeping_.joins && keeping_.turns) break;  // it leaves before the next pass
    if (keeping_.joins) continue;
    for (const Sweep& sweep : passes()[number].closing) sweeps.push_back(&sweep);
  }
  for (BoundSweep& bound : runner_->bind(sweeps, std::bind_front(&Storage::array, &storage_))) {
    bound_[bound.sweep] = std::move(bound);
  }
  for (std::size_t number = 0; keeping_.scratch && number < passes().size(); ++number) {
    const auto found = bound_.find(&passes()[number].sweep);
    if (found == bound_.end()) continue;
    found->second.on_written = [this, number](Index segment) {
      Progress progress;
      progress.segments[number].insert(segment);
      checkpointer_->note(progress);
    };
  }
}

const Pass& PreparedWork::pass_at(std::size_t number) const {
  if (number < passes().size()) return passes()[number];
  throw Error(ErrorKind::invalid, "the plan has no pass {}", number);
}

void PreparedWork::run(std::size_t pass, const std::vector<Index>& segments) {
  const Sweep& sweep = pass_at(pass).sweep;
  if (keeping_.joins && !job_->summary.passes[pass].divisible)
    throw Error(ErrorKind::invalid, "pass {} cannot be divided among workers", pass);
  if (keeping_.turns) {
    keeping_.history.progress =
        keeping_.turns->take(segments, [this] { runner_->check_not_cancelled(); });
  }
  std::vector<Index> left;
  for (const Index segment : segments) {
    if (segment < 0 || segment >= sweep.segments)
      throw Error(ErrorKind::invalid, "pass {} has no segment {}", pass, segment);
    // Writing it again would tear, for a moment, what the journal says is whole.
    if (!keeping_.history.progress.has(pass, segment)) left.push_back(segment);
  }
  runner_->collect();
  if (!left.empty()) run(sweep, left);
  own_segments_ += std::ssize(left);
}

void PreparedWork::run(const Sweep& sweep, const std::vector<Index>& segments) {
  try {
    pouring_.run(bound_.at(&sweep), segments);
  } catch (const Error&) {
    if (checkpointer_) checkpointer_->check();  // which stops the run if it fails
    throw;
  }
}

Conclusion PreparedWork::finish(std::size_t pass) {
  constexpr Index kWorthWaitingFor = 64 * kMiB;
  const std::scoped_lock lock(finishing_);
  const std::vector<Sweep>& closing = pass_at(pass).closing;
  if (keeping_.joins) throw Error(ErrorKind::invalid, "a worker that has joined finishes no pass");
  const bool is_last = pass + 1 == passes().size();
  if (conclusion_) return is_last ? *conclusion_ : Conclusion{};
  if (!keeping_.history.progress.closed.contains(pass)) {
    for (const Sweep& sweep : closing) run(sweep, {0});
  }
  if (checkpointer_) checkpointer_->note({.closed = {pass}});
  if (is_last) return conclusion_.emplace(publish());

  if (!checkpointer_) {
    storage_.release_spent(pass);
  } else if (storage_.spent_bytes(pass) > kWorthWaitingFor) {
    checkpointer_->flush();  // the next pass counts on their space
  }
  return {};
}

void PreparedWork::save(const Progress& progress) {
  Journal& journal = *keeping_.journal;
  if (!has_saved_ && !keeping_.joins) journal.record(fingerprints_of(job_->inputs));
  job_->destinations.checkpoint();
  keeping_.scratch->sync();
  if (keeping_.turns) {
    keeping_.turns->record(progress);
  } else {
    journal.record(progress);
    journal.sync();
  }
  has_saved_ = true;
  for (const std::size_t pass : progress.closed) {
    if (pass + 1 < passes().size()) storage_.release_spent(pass);
  }
}

void PreparedWork::review_what_others_read() const {
  Index segments = 0;
  for (const Pass& pass : passes()) segments += pass.sweep.segments;
  if (own_segments_ >= segments) return;
  for (const Input& input : job_->inputs) {
    if (input.review) input.review();
  }
}

Conclusion PreparedWork::publish() {
  const bool writes_files = job_->destinations.first_folder() != nullptr;
  if (checkpointer_) {
    const Progress rest = checkpointer_->take_back();
    // No segment may be written into sealed files, so a restart must find all of them or none.
    if (writes_files && has_saved_) checkpointer_->note(rest);
    checkpointer_->flush();
  }
  pouring_.finish(std::bind_front(&Storage::array, &storage_));

  const bool needs_receipt =
      keeping_.journal && !summary().uses_pipes && (writes_files || has_saved_);
  Receipt receipt{.plan = summary()};
  if (needs_receipt && keeping_.is_local) receipt.inputs = fingerprints_of(job_->inputs);
  review_what_others_read();
  receipt.conclusion = storage_.conclude();
  if (std::string refusal = runner_->usage().path_refusal; !refusal.empty()) {
    receipt.conclusion.warnings.push_back(std::move(refusal));
  }
  receipt.sealed = job_->destinations.seal();
  runner_->check_not_cancelled();
  if (needs_receipt) {
    keeping_.journal->record(receipt);
    keeping_.journal->sync();
    has_saved_ = true;
  }
  job_->destinations.publish();
  return std::move(receipt.conclusion);
}

bool PreparedWork::checkpoint() {
  const std::scoped_lock lock(finishing_);
  if (checkpointer_) checkpointer_->flush();
  return has_saved_;
}

}  // namespace headrace

#include "core/engine/preparation.hpp"

#include <unistd.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "core/engine/endless_work.hpp"
#include "core/engine/trace_file.hpp"

namespace headrace {
namespace {

using namespace std::chrono_literals;

/// Whether it is over too soon, or in too few pieces, for a checkpoint to be worth its files.
bool is_brief(const PlanSummary& plan) {
  constexpr Index kLittle = 64 * kMiB;
  Index bytes = 0;
  for (const PassSummary& pass : plan.passes) {
    if (pass.segments > 1) return false;
    bytes += pass.read_bytes + pass.written_bytes;
  }
  return plan.scratch_bytes <= Storage::kMostInMemory &&
         (plan.passes.size() == 1 || bytes <= kLittle);
}

void check_may_use_pipes(const Job& job) {
  if (job.spread)
    throw Error(ErrorKind::invalid, "a job with a pipe cannot be spread over machines");
}

}  // namespace

Preparation::Preparation(const Checker& checker, const Grounds& grounds, const Job& job,
                         MeansFor means_for, Approach approach)
    : checker_(&checker),
      job_(&job),
      means_for_(std::move(means_for)),
      means_(means_for_(job)),
      approach_(std::move(approach)),
      site_(grounds, *means_.files, means_.work_id, job) {}

PlanSummary Preparation::plan() {
  return inputs().streams.empty() ? check_afresh()->summary : check_endless()->summary;
}

std::shared_ptr<Work> Preparation::prepare() {
  take_journal(false);
  if (journal_) {
    try {
      if (auto work = recover()) return work;
    } catch (const Unusable& reason) {
      warnings_.push_back(
          fmt::format("the job starts again, and not from its checkpoint: {}", reason.what()));
      check_before_discarding();
    }
    discard();
  }
  return begin();
}

std::shared_ptr<Work> Preparation::join() {
  journal_ = site_.find_journal();
  History history = journal_ && journal_->book().try_share() ? journal_->read() : History{};
  if (!history.opening || history.opening->job != job_->digest || !history.mark || history.receipt)
    throw Error(ErrorKind::invalid, "there is no work '{}' of this job to join", site_.id());
  return take_up(std::move(history), true);
}

const OpenInputs& Preparation::inputs() {
  if (!inputs_) inputs_.emplace(*job_, *means_.files, checker_->settings().standard_output);
  return *inputs_;
}

std::unique_ptr<CheckedJob> Preparation::check(const Job& given, const Budgets& budgets) {
  // Only what a journal speaks of is kept.
  const std::string held_by = journal_ ? site_.id() : "";
  auto job = checker_->check(given, inputs().at(0),
                             checker_->conditions(given, *means_.files, budgets, held_by));
  PlanSummary& plan = job->summary;
  plan.uses_pipes |= !inputs().collected.empty();
  if (plan.uses_pipes) check_may_use_pipes(*job_);
  if (plan.scratch_bytes > 0 && !is_brief(plan)) {
    const auto path = site_.scratch_path(plan.scratch_bytes, journal_.get());
    const auto folder = site_.open(path);
    const Index held = journal_ ? Scratch(folder, held_by).held_bytes() : 0;
    job->claims.needs_room(*folder, std::max<Index>(plan.scratch_bytes - held, 0),
                           path / "temporaries");
  }
  return job;
}

std::unique_ptr<EndlessJob> Preparation::check_endless() {
  check_may_use_pipes(*job_);
  auto job = checker_->check_endless(
      *job_, inputs(), checker_->conditions(*job_, *means_.files, checker_->budgets(), ""));
  if (const auto& scratch = checker_->settings().scratch)
    job->claims.needs_room(*site_.open(*scratch), job->summary.scratch_bytes,
                           *scratch / "temporaries");
  return job;
}

Basis Preparation::basis_of(const CheckedJob& job, const Budgets& budgets) const {
  return {checker_->settings().release, checker_->device_kind(), budgets, checker_->digest(job),
          site_.scratch_path(job.summary.scratch_bytes, journal_.get())};
}

Keeping Preparation::keeping_for(const Basis& basis, History history) const {
  auto scratch = std::make_unique<Scratch>(site_.open(basis.scratch), site_.id());
  if (!history.basis) scratch->discard();
  auto turns = job_->spread ? std::make_unique<Turns>(journal_, *scratch) : nullptr;
  return {.journal = journal_,
          .scratch = std::move(scratch),
          .turns = std::move(turns),
          .interval = checker_->settings().checkpoint_interval,
          .history = std::move(history),
          .is_local = site_.is_local()};
}

void Preparation::take_journal(bool makes) {
  // A worker whose parent was killed holds on while it checkpoints, and no signal cuts short a
  // sync. Only a local run can have any other rival, so a daemon's job never gives up.
  const bool can_do_without = site_.is_local() && !site_.writes_files();
  const auto deadline = std::chrono::steady_clock::now() + (can_do_without ? 2s : 5s);
  while (!is_displaced_) {
    auto journal = makes ? site_.make_journal() : site_.find_journal();
    if (!journal) return;
    if (approach_.joins ? journal->book().try_share() : journal->book().try_take()) {
      journal_ = std::move(journal);
      return;
    }
    if (approach_.stop.stop_requested()) throw Error(ErrorKind::cancelled, "the job was cancelled");
    is_displaced_ = site_.is_local() && std::chrono::steady_clock::now() > deadline;
    if (is_displaced_ && !can_do_without) {
      throw Error(ErrorKind::output, "another process is running this job already: it holds {}",
                  journal->book().path().string());
    }
    std::this_thread::sleep_for(10ms);
  }
}

void Preparation::open_journal() {
  take_journal(true);
  while (journal_ && journal_->book().status().st_size > 0) {  // of a run that came and went
    discard();
    take_journal(true);
  }
  if (!journal_) return;
  site_.discard(nullptr);  // a loss of power can keep hidden outputs, and take their journal
  journal_->record(site_.opening());
}

void Preparation::discard() {
  site_.discard(journal_.get());
  journal_.reset();
}

std::shared_ptr<Work> Preparation::begin() {
  std::unique_ptr<CheckedJob> finite;
  std::unique_ptr<EndlessJob> endless;
  const auto check_either = [&] {
    if (inputs().streams.empty()) {
      finite = check_afresh();
    } else {
      endless = check_endless();
    }
  };
  const bool sweeps = site_.is_local() || job_->spread;
  // Abandoned files go only once the job is known to be right, unless they take its space.
  try {
    check_either();
    const bool writes = site_.writes_files() || (finite && !is_brief(finite->summary));
    if (sweeps && writes && site_.sweep()) check_either();
  } catch (const Error& error) {
    if (error.kind != ErrorKind::output || !sweeps || !site_.sweep()) throw;
    check_either();
  }

  PlanSummary& plan = finite ? finite->summary : endless->summary;
  if (job_->spread) site_.check_for_rivals();
  plan.warnings.insert(plan.warnings.end(), warnings_.begin(), warnings_.end());
  try {
    return finite ? begin(std::move(finite)) : begin(std::move(endless));
  } catch (...) {
    try {
      if (journal_) discard();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the job's own error matters.
    }
    throw;
  }
}

std::shared_ptr<Work> Preparation::begin(std::unique_ptr<CheckedJob> job) {
  const bool is_long = job_->spread || (!job->summary.uses_pipes && !is_brief(job->summary));
  if (is_long || site_.writes_files()) open_journal();
  Keeping keeping{.journal = journal_, .is_local = site_.is_local()};
  if (is_long && journal_) {
    const Basis basis = basis_of(*job, checker_->budgets());
    journal_->record(basis);
    journal_->record_tuning(job->summary.tuning);
    keeping = keeping_for(basis, {});
  }
  const auto runner = make_runner(job->job, job->claims);
  auto work = std::make_shared<PreparedWork>(std::move(job), runner, std::move(keeping));
  if (is_long && journal_ && !job_->spread) std::ignore = journal_->book().try_share();
  return work;
}

std::shared_ptr<Work> Preparation::begin(std::unique_ptr<EndlessJob> job) {
  if (site_.writes_files()) open_journal();
  const auto runner = make_runner(job->job, job->claims);
  const Conditions conditions = job->conditions;
  // The journal is there only for its lock, which this keeps for as long as the work lasts.
  return endless_work(std::move(job), runner,
                      [checker = checker_, conditions, runner, journal = journal_](
                          const Job& sequel, std::vector<Input> all) {
                        return std::make_shared<PreparedWork>(
                            checker->check(sequel, std::move(all), conditions), runner);
                      });
}

std::shared_ptr<Runner> Preparation::make_runner(const Job& job, Claims& claims) {
  Runner::Means means = means_for_(job);
  means.scratch_folder = site_.scratch_path(kMaxElements, journal_.get());
  if (!journal_) means.work_id += fmt::format("-{}", ::getpid());  // no lock keeps the id its own
  auto runner = std::make_shared<Runner>(
      std::move(means), inputs().collected,
      approach_.trace ? open_trace(*means_.files, *approach_.trace, job_->options.overwrite, claims)
                      : std::ofstream());
  cancel_on_stop_.emplace(approach_.stop, [weak = std::weak_ptr(runner)] {
    if (const auto alive = weak.lock()) alive->cancel();
  });
  return runner;
}

}  // namespace headrace

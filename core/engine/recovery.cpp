// The part of a Preparation that goes on from a journal.

#include <utility>

#include "core/engine/preparation.hpp"
#include "core/engine/sealed_work.hpp"

namespace headrace {

/// A checkpoint outlives a slip in the job or the settings. What is wrong with an output may be the
/// fault of the leftovers themselves.
void Preparation::check_before_discarding() {
  try {
    std::ignore = plan();
  } catch (const Error& error) {
    if (error.kind != ErrorKind::output) throw;
  }
}

std::shared_ptr<Work> Preparation::recover() {
  History history = journal_->read();
  const bool has_begun = history.inputs && (job_->spread || !history.progress.empty());
  if (!history.opening || !(history.receipt || has_begun)) return nullptr;
  if (history.opening->job != job_->digest)
    throw Unusable(ErrorKind::output, "that is of another job");
  journal_->book().trim();
  if (!history.receipt) {
    check_inputs(history.inputs.value_or(Fingerprints()));
    return take_up(std::move(history), false);
  }

  // A daemon's job was over at its receipt, but a command that comes again asks about today's data.
  if (site_.is_local()) check_inputs(history.receipt->inputs);
  if (job_->spread && !job_->spread->is_prepared)
    check_inputs(history.inputs.value_or(Fingerprints()));
  const std::string sealed = history.receipt->sealed;
  if (!is_publishable(*means_.files, *job_, site_.id(), sealed))
    throw Unusable(ErrorKind::output, "the outputs that it had made are gone");
  return sealed_work(std::move(*history.receipt), [journal = journal_, files = means_.files,
                                                   job = *job_, id = site_.id(), sealed] {
    journal->sync();  // its writer may have died before it could
    publish_sealed(*files, job, id, sealed);
  });
}

/// Each call holds the journal: together with others to run segments, or else alone.
std::shared_ptr<Work> Preparation::go_on() {
  take_journal(false);
  History history = journal_ ? journal_->read() : History{};
  if (!history.opening || !history.inputs) {
    throw Error(ErrorKind::invalid,
                "there is no such work: it was not prepared by a token of this name, has been "
                "discarded, or lies in a folder that this node does not share");
  }
  if (history.opening->job != job_->digest)
    throw Error(ErrorKind::invalid, "the work was prepared for another job");
  try {
    if (!approach_.joins) return recover();
    if (history.receipt) return sealed_work(std::move(*history.receipt), [] {});
    check_inputs(*history.inputs);
    return take_up(std::move(history), true);
  } catch (const Unusable& reason) {
    throw Error(ErrorKind::invalid, "this node cannot go on from the work's checkpoint: {}",
                reason.what());
  }
}

void Preparation::check_inputs(const Fingerprints& before) {
  const Fingerprints now = fingerprints_of(inputs().at(0));
  for (std::size_t number = 0; number < now.size(); ++number) {
    if (number < before.size() && now[number] == before[number] && now[number] != 0) continue;
    const JobInput& input = job_->inputs[number];
    throw Unusable(ErrorKind::output, "the input '{}' has changed ({})", input.name,
                   input.file.path);
  }
}

std::shared_ptr<Work> Preparation::take_up(History history, bool joins) {
  if (!history.basis || !history.mark) throw Unusable(ErrorKind::output, "that is incomplete");
  const Basis before = *history.basis;
  if (before.release != checker_->settings().release)
    throw Unusable(ErrorKind::output, "that was made by Headrace {}", before.release);
  if (before.device_kind != checker_->device_kind())
    throw Unusable(ErrorKind::output, "that was made on another kind of device ({})",
                   before.device_kind);

  std::unique_ptr<CheckedJob> job;
  try {
    job = check_tuned(history.tuning, before.budgets);
  } catch (const Error& error) {
    if (error.kind != ErrorKind::budget) throw;
    throw Unusable(ErrorKind::output, "{}", error.what());
  }
  const Basis now = basis_of(*job, before.budgets);
  if (now.plan != before.plan)
    throw Unusable(ErrorKind::output, "the settings now give another plan");
  if (now.scratch != before.scratch)
    throw Unusable(ErrorKind::output, "its temporaries are in {}", before.scratch);

  Keeping keeping = keeping_for(now, std::move(history));
  keeping.joins = joins;
  const auto runner = make_runner(job->job, job->claims);
  auto work = std::make_shared<PreparedWork>(std::move(job), runner, std::move(keeping));
  if (!job_->spread) std::ignore = journal_->book().try_share();
  return work;
}

}  // namespace headrace

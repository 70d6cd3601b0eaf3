#include "daemon/jobs/scheduler.hpp"

#include <algorithm>
#include <utility>

#include "daemon/jobs/retries.hpp"

namespace headrace::jobs {
namespace {

using namespace std::chrono_literals;
using proto::Failure;
using store::Serial;
using Class = WaitingLine::Class;
using Clock = WaitingLine::Clock;

constexpr std::size_t kSpecsAtHand = 32;  // of each class; the rest are only in the database

Class class_of(const LiveJob& job) {
  if (job.ticket.priority == store::Priority::high) return Class::high;
  if (job.tally.attempts > 0) return Class::interrupted;
  return job.ticket.priority == store::Priority::normal ? Class::normal : Class::low;
}

Failure without_retry(Failure cause) {
  cause.message += "; a job with a pipe cannot be run again";
  return cause;
}

}  // namespace

Scheduler::Scheduler(io::EventLoop& loop, store::Store& store, WorkerPool& pool, QueueLimits limits,
                     Events events)
    : loop_(&loop), store_(&store), pool_(&pool), limits_(limits), events_(std::move(events)) {}

void Scheduler::add(LiveJob& job) {
  if (job.interruption) {
    events_.on_end(job, *job.interruption);
    return;
  }
  if (job.ticket.uses_pipes && job.tally.attempts > 0) {
    events_.on_end(job, without_retry(Failure(proto::kind::kUnavailable, "the daemon stopped")));
    return;
  }
  if (has_lost_too_often(job.tally, static_cast<int>(limits_.attempts))) {
    events_.on_end(job, Failure(proto::kind::kDevice,
                                "the job has lost its worker or its daemon {} times in a row",
                                job.tally.losses));
    return;
  }
  waiting_.emplace(job.ticket.serial, Waiting{&job});
  if (job.tally.is_suspect) {
    const auto started_earlier = [&](Serial other) {
      return waiting_.at(other).job->last_start < job.last_start;
    };
    suspects_.insert(std::ranges::find_if(suspects_, started_earlier), job.ticket.serial);
    lose_patience_after(kFirstProbation);
    return;
  }
  if (line_.jobs(class_of(job)).size() >= kSpecsAtHand) job.spec = nullptr;
  line_.add(class_of(job), job.ticket.serial);
}

void Scheduler::start_waiting() {
  while (!closed_ && (start_suspect() || start_next())) {
  }
}

bool Scheduler::start_suspect() {
  if (suspects_.empty()) return false;
  const Serial serial = suspects_.front();
  const bool can_be_alone = pool_->has_room_for_suspect();
  if (!(can_be_alone || (is_impatient_ && pool_->has_room())) || !make_ready(serial)) return false;
  suspects_.pop_front();
  const auto probation = can_be_alone ? probation_of(waiting_.at(serial).job->tally) : 0s;
  if (can_be_alone) lose_patience_after(probation + kFirstProbation);
  start(serial, probation);
  return true;
}

/// Where a device has gone for good, the other workers may never be empty. A suspect then runs in
/// company, and if it is to blame, it empties a worker itself.
void Scheduler::lose_patience_after(std::chrono::seconds delay) {
  is_impatient_ = false;
  patience_ = loop_->after(delay, [this] {
    is_impatient_ = true;
    start_waiting();
  });
}

bool Scheduler::start_next() {
  if (!suspects_.empty() && pool_->has_room_for_suspect()) return false;  // it is being loaded
  const std::optional<Class> turn = whose_turn();
  if (!turn) return false;
  const std::set<Serial>& line = line_.jobs(*turn);
  if (!make_ready(*line.begin())) {
    std::for_each_n(line.begin(), std::min(line.size(), kSpecsAtHand),
                    [this](Serial serial) { load_spec(serial); });
    return false;
  }
  start(line_.take(*turn, Clock::now()), 0s);
  return true;
}

/// High jobs have as many places again, so that long jobs cannot keep them waiting. Where they also
/// fill the ordinary places, a job that is overdue may take one of theirs.
std::optional<Class> Scheduler::whose_turn() const {
  const std::optional<Class> highest = line_.highest();
  if (!highest || !pool_->has_room(limits_.running)) return std::nullopt;
  const bool has_room = pool_->has_room();
  const std::optional<Class> overdue = line_.overdue(Clock::now());
  if (overdue && (has_room || running_below_high_ < limits_.running * pool_->size()))
    return overdue;
  return has_room || highest == Class::high ? highest : std::nullopt;
}

/// Whether the job can start. If not, `start_waiting` is called again when it may.
bool Scheduler::make_ready(Serial serial) {
  auto& [job, step] = waiting_.at(serial);
  load_spec(serial);
  if (job->spec.is_null()) return false;
  if (!job->ticket.uses_pipes || step == Step::marked) return true;
  if (std::exchange(step, Step::marking) == Step::marking) return false;
  // What a pipe has given is gone, so the next daemon must know for sure that the job began.
  store_->commit([serial](store::Tables& tables) { tables.set_tally(serial, {.attempts = 1}); },
                 [this, serial](const auto& failure) { take_step(serial, Step::marked, failure); });
  return false;
}

void Scheduler::load_spec(Serial serial) {
  auto& [job, step] = waiting_.at(serial);
  if (!job->spec.is_null() || step == Step::loading) return;
  step = Step::loading;
  job->load_spec(*store_,
                 [this, serial](const auto& failure) { take_step(serial, Step::none, failure); });
}

void Scheduler::take_step(Serial serial, Step step, const LiveJob::Ending& failure) {
  if (const auto found = waiting_.find(serial); found != waiting_.end()) {
    found->second.step = step;
    if (failure) cancel(*found->second.job, *failure);
  }
  start_waiting();
}

void Scheduler::start(Serial serial, std::chrono::seconds probation) {
  LiveJob& job = *waiting_.extract(serial).mapped().job;
  ++job.tally.attempts;
  job.last_start = ++starts_;
  job.may_have_files = true;
  job.enter(proto::State::running);
  if (job.ticket.priority != store::Priority::high) ++running_below_high_;
  running_.try_emplace(
      serial, *loop_, *store_, *pool_, job, probation,
      Attempt::Events{
          .on_progress = [this, &job] { events_.on_progress(job); },
          .on_end = [this, &job](const Outcome& outcome) { on_outcome(job, outcome); }});
  events_.on_start(job);
}

void Scheduler::on_outcome(LiveJob& job, const Outcome& outcome) {
  const auto ended = running_.extract(job.ticket.serial);
  if (job.ticket.priority != store::Priority::high) --running_below_high_;

  if (outcome.kind == Outcome::Kind::succeeded) {
    events_.on_end(job, std::nullopt);
  } else if (job.interruption) {
    events_.on_end(job, *job.interruption);
  } else if (outcome.kind == Outcome::Kind::failed) {
    events_.on_end(job, outcome.cause);
  } else if (closed_ || outcome.kind == Outcome::Kind::stopped) {
    requeue(job, Failure(proto::kind::kUnavailable, "the daemon stopped"));
  } else {
    on_loss(job, outcome);
  }
  start_waiting();
}

void Scheduler::on_loss(LiveJob& job, const Outcome& outcome) {
  count_loss(job.tally, outcome.was_alone, job.report.at("resumed_tiles"));
  Failure cause = *outcome.cause;
  const auto max_attempts = static_cast<int>(limits_.attempts);
  if (job.tally.strikes >= max_attempts) {
    cause.message += fmt::format(
        "; the job has lost its worker while alone on it as often as max_attempts allows ({})",
        max_attempts);
  } else if (has_lost_too_often(job.tally, max_attempts)) {
    cause.message += fmt::format("; the job has lost {} workers in a row", job.tally.losses);
  } else {
    requeue(job, cause);
    return;
  }
  events_.on_end(job, cause);
}

void Scheduler::requeue(LiveJob& job, const Failure& cause) {
  if (job.ticket.uses_pipes) {
    events_.on_end(job, without_retry(cause));
    return;
  }
  job.enter(proto::State::queued);
  note_tally(*store_, job, job.tally);
  store_->flush();
  add(job);
  events_.on_requeue(job, cause);
}

void Scheduler::cancel(LiveJob& job, const Failure& reason) {
  if (const auto found = running_.find(job.ticket.serial); found != running_.end()) {
    found->second.interrupt(reason);
    return;
  }
  job.interruption = std::make_unique<Failure>(reason);  // for `add`, if that is yet to come
  if (waiting_.erase(job.ticket.serial) == 0) return;
  if (!line_.remove(class_of(job), job.ticket.serial)) std::erase(suspects_, job.ticket.serial);
  events_.on_end(job, reason);
  start_waiting();
}

void Scheduler::close() {
  closed_ = true;
  for (auto& [serial, running] : running_) running.stop();
}

}  // namespace headrace::jobs

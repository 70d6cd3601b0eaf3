#include "daemon/jobs/running_job.hpp"

#include <algorithm>
#include <utility>

#include "daemon/jobs/retries.hpp"
#include "proto/job.hpp"

namespace headrace::jobs {
namespace {

using namespace std::chrono_literals;
using Seconds = std::chrono::duration<double>;

constexpr auto kFirstNote = 250ms;  // a shorter job costs only its two commits
constexpr auto kBetweenNotes = 5s;
constexpr Seconds kLongestTimer = 24h * 365 * 100;

}  // namespace

RunningJob::RunningJob(io::EventLoop& loop, store::Store& store, WorkerPool& pool, LiveJob& job,
                       std::chrono::seconds probation, Attempt::Events events)
    : loop_(&loop),
      store_(&store),
      job_(&job),
      probation_end_(counted_until_ + probation),
      next_note_(loop.after(kFirstNote, [this] { take_note(); })),
      attempt_(pool,
               Order{.work = job.ticket.id,
                     .job = job.spec,
                     .probation = probation,
                     .timeline = &job.timeline},
               job.report,
               Attempt::Events{
                   .on_progress = std::move(events.on_progress),
                   .on_end = [this, on_end = std::move(events.on_end)](const Outcome& outcome) {
                     update_tally();
                     on_end(outcome);
                   }}) {
  if (const std::optional<double> timeout = job.ticket.timeout) {
    const Seconds left = std::min(Seconds(*timeout - job.tally.seconds), kLongestTimer);
    deadline_ = loop.after(std::chrono::ceil<std::chrono::milliseconds>(left),
                           [this, timeout] { interrupt(proto::timed_out(*timeout)); });
  }
}

void RunningJob::interrupt(const proto::Failure& reason) {
  if (job_->interruption) return;
  job_->interruption = std::make_unique<proto::Failure>(reason);
  attempt_.cancel();
}

void RunningJob::update_tally() {
  const Clock::time_point now = Clock::now();
  job_->tally.seconds += Seconds(now - std::exchange(counted_until_, now)).count();
  if (now >= probation_end_) job_->tally.is_suspect = false;
}

void RunningJob::take_note() {
  update_tally();
  note_tally(*store_, *job_, if_the_daemon_dies(job_->tally, job_->report.at("resumed_tiles")));
  store_->flush();
  if (job_->ticket.timeout || job_->tally.is_suspect || !attempt_.was_prepared()) {
    next_note_ = loop_->after(kBetweenNotes, [this] { take_note(); });
  }
}

void note_tally(store::Store& store, const LiveJob& job, const store::Tally& tally) {
  store.note(
      [serial = job.ticket.serial, tally, report = job.report_text()](store::Tables& tables) {
        tables.set_tally(serial, tally);
        tables.set_report(serial, report);
      });
}

}  // namespace headrace::jobs

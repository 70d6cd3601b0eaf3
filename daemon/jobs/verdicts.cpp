#include "daemon/jobs/verdicts.hpp"

#include <utility>

namespace headrace::jobs {
namespace {

using proto::Failure;
using store::Tables;

constexpr std::chrono::milliseconds kPauseAfterFailedCommit{500};
constexpr std::size_t kMostDiscardsAtOnce = 32;  // for each, its job is read into memory

}  // namespace

Verdicts::Verdicts(io::EventLoop& loop, store::Store& store, WorkerPool& pool,
                   std::function<void(const Verdict&)> announce)
    : loop_(&loop), store_(&store), pool_(&pool), announce_(std::move(announce)) {}

void Verdicts::pass(LiveJob& job, LiveJob::Ending ending) {
  const auto verdict = std::make_shared<Case>();
  verdict->job = job.shared_from_this();
  verdict->report = job.final_report(ending);
  verdict->text = proto::to_text(verdict->report);
  verdict->ending = std::move(ending);
  ++open_;
  save(verdict);
}

void Verdicts::sweep(LiveJob& job) {
  ++sweeping_;
  discard(std::make_shared<Case>(Case{Verdict{job.shared_from_this()}, true, true}));
}

void Verdicts::close() {
  closed_ = true;
  save_again();
}

void Verdicts::save(const CasePtr& verdict) {
  const LiveJob& job = *verdict->job;
  store_->commit(
      [serial = job.ticket.serial, state = state_after(verdict->ending), text = verdict->text,
       timeline = job.timeline, is_clean = !job.may_have_files](Tables& tables) {
        tables.conclude(serial, state, text, stored_form(timeline), store::now());
        if (is_clean) tables.forget_work(serial);
      },
      [this, verdict](const std::optional<Failure>& failure) {
        verdict->is_saved = !failure;
        // What a failed job wrote may be what fills the disk, and holds nothing worth keeping.
        const bool may_discard = verdict->is_saved || verdict->ending;
        if (may_discard && verdict->job->may_have_files && !verdict->leaves_files) {
          discard(verdict);
        } else {
          verdict->is_saved ? settle(*verdict) : save_later(verdict);
        }
      });
}

void Verdicts::save_later(CasePtr verdict) {
  if (closed_) {
    --open_;
    return;
  }
  unsaved_.push_back(std::move(verdict));
  if (!next_try_) next_try_ = loop_->after(kPauseAfterFailedCommit, [this] { save_again(); });
}

void Verdicts::save_again() {
  next_try_.reset();
  for (const CasePtr& verdict : std::exchange(unsaved_, {})) save(verdict);
}

void Verdicts::discard(CasePtr verdict) {
  to_discard_.push_back(std::move(verdict));
  discard_next();
}

void Verdicts::discard_next() {
  if (to_discard_.empty() || discarding_ == kMostDiscardsAtOnce) return;
  const CasePtr verdict = std::move(to_discard_.front());
  to_discard_.pop_front();
  ++discarding_;
  const auto send = [this, verdict] {
    pool_->discard(
        verdict->job->ticket.id, std::exchange(verdict->job->spec, nullptr),
        [this, verdict](const proto::Answer& answer) { on_discarded(verdict, answer.failure); });
  };
  if (!verdict->job->spec.is_null()) {
    send();
    return;
  }
  verdict->job->load_spec(*store_, [this, verdict, send](const std::optional<Failure>& failure) {
    failure ? on_discarded(verdict, failure) : send();
  });
}

void Verdicts::on_discarded(const CasePtr& verdict, const std::optional<Failure>& failure) {
  --discarding_;
  discard_next();
  verdict->job->may_have_files = failure.has_value();
  if (!verdict->is_saved) {
    save_later(verdict);
    return;
  }
  const store::Serial serial = verdict->job->ticket.serial;
  if (!failure) {
    store_->note([serial](Tables& tables) { tables.forget_work(serial); });
  } else if (!verdict->is_old) {
    verdict->report["warnings"].push_back(
        "temporary files may be left until the daemon next starts: " + failure->message);
    verdict->text = proto::to_text(verdict->report);
    verdict->leaves_files = true;
    save(verdict);
    return;
  }
  settle(*verdict);
}

void Verdicts::settle(const Case& verdict) {
  --(verdict.is_old ? sweeping_ : open_);
  if (!verdict.is_old) announce_(verdict);
}

}  // namespace headrace::jobs

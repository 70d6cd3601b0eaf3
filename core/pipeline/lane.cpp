#include "core/pipeline/lane.hpp"

#include <algorithm>

#include "core/device/profiled_range.hpp"

namespace headrace {
namespace {

/// Keeps the first failure.
template <class Action>
void attempt(std::exception_ptr& failure, const Action& action) {
  try {
    action();
  } catch (...) {
    if (!failure) failure = std::current_exception();
  }
}

}  // namespace

void submit(ThreadPool& pool, std::string_view name, HostWork work, Completion done) {
  pool.post([name, work = std::move(work), done = std::move(done)] {
    Outcome outcome{.start = now()};
    attempt(outcome.failure, [&] {
      const ProfiledRange range(name);
      work(outcome.turns);
    });
    outcome.end = now();
    done(std::move(outcome));
  });
}

void Lane::submit(std::string_view name, std::function<void(Stream&)> enqueue, Completion done) {
  issuer_->post([this, name, enqueue = std::move(enqueue), done = std::move(done)]() mutable {
    auto submission = std::make_shared<Submission>(issue(name, enqueue));
    waiter_.post([this, submission = std::move(submission), done = std::move(done)] {
      done(await(*submission));
    });
  });
}

Lane::Submission Lane::issue(std::string_view name, const std::function<void(Stream&)>& enqueue) {
  Submission submission{.time = now()};
  attempt(submission.failure, [&] {
    const ProfiledRange range(name);
    submission.start = stream_->record();
    enqueue(*stream_);
  });
  // Even after a failure, whatever was queued must end before its memory is lent again.
  attempt(submission.failure, [&] { submission.end = stream_->record(); });
  return submission;
}

Outcome Lane::await(Submission& submission) {
  Outcome outcome{submission.time, submission.time, std::move(submission.failure)};
  if (!submission.end) return outcome;
  attempt(outcome.failure, [&] { submission.end->wait(); });
  if (outcome.failure) {
    last_end_.reset();
    return outcome;
  }
  // Only differences come from the device, from one operation to the next, so its float
  // milliseconds never grow coarse. Holding each span between its submission and the present keeps
  // the two clocks from drifting apart.
  attempt(outcome.failure, [&] {
    const double present = now();
    const double seconds = submission.end->seconds_since(*submission.start);
    const bool was_queued = last_end_ && last_end_time_ > submission.time;
    const double start =
        was_queued ? last_end_time_ + submission.start->seconds_since(*last_end_) : submission.time;
    outcome.end = std::min(start + seconds, present);
    outcome.start = std::max(outcome.end - seconds, submission.time);
    last_end_ = std::move(submission.end);
    last_end_time_ = outcome.end;
  });
  return outcome;
}

}  // namespace headrace

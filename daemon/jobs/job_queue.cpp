#include "daemon/jobs/job_queue.hpp"

#include <algorithm>
#include <utility>

#include "daemon/jobs/random.hpp"

namespace headrace::jobs {
namespace {

using proto::Failure;
using proto::Json;
using proto::State;
using store::Priority;

bool can_see(const store::Viewer& viewer, const store::Ticket& ticket) {
  return !viewer || *viewer == ticket.owner;
}

Priority priority_named(const std::string& name) {
  if (name == "high") return Priority::high;
  return name == "normal" ? Priority::normal : Priority::low;
}

store::Ticket ticket_for(const Application& application, const Json& planned,
                         store::Serial serial) {
  const Json& options = application.checked_job.at("options");
  const auto is_endless = [](const Json& pass) { return pass.at("tiles").get<std::int64_t>() < 0; };
  store::Ticket ticket{
      .serial = serial,
      .id = random_hex(8),
      .owner = application.owner,
      .owner_name = application.owner_name,
      .submitted = store::now(),
      .priority = priority_named(options.value("priority", "normal")),
      .uses_pipes = planned.at("uses_pipes"),
      .is_endless = std::ranges::any_of(planned.at("plan").at("passes"), is_endless)};
  if (options.contains("timeout")) ticket.timeout = options["timeout"].get<double>();
  return ticket;
}

}  // namespace

JobQueue::JobQueue(io::EventLoop& loop, store::Store& store, WorkerPool& pool, QueueLimits limits,
                   Events events)
    : store_(&store),
      limits_(limits),
      events_(std::move(events)),
      verdicts_(loop, store, pool,
                [this](const Verdict& verdict) {
                  remove(*verdict.job);
                  events_.on_end(verdict);
                }),
      scheduler_(loop, store, pool, limits,
                 {.on_start =
                      [this](const LiveJob& job) {
                        started_[job.ticket.serial] = &job;
                        events_.on_start(job);
                      },
                  .on_progress = events_.on_progress,
                  .on_requeue = events_.on_requeue,
                  .on_end = std::bind_front(&Verdicts::pass, &verdicts_)}) {}

void JobQueue::recover() {
  const auto take_up = [this](store::Unfinished row) {
    const auto job = std::make_shared<LiveJob>();
    job->ticket = std::move(row.ticket);
    job->tally = row.tally;
    job->is_stored = true;
    job->may_have_files = true;  // a start is not stored at once
    if (row.has_ended) {
      verdicts_.sweep(*job);
      return;
    }
    enrol(job, Json::parse(row.targets));
    if (job->tally.attempts > 0) {
      job->report = Json::parse(row.report);
      job->enter(State::queued);
      started_[job->ticket.serial] = job.get();
    }
    scheduler_.add(*job);
  };
  store_->read_now([&](store::Tables& tables) {
    last_serial_ = tables.last_serial();
    tables.for_each_unfinished(take_up);
  });
}

void JobQueue::check_room() const {
  if (closed_) throw Failure(proto::kind::kUnavailable, "the daemon is stopping");
  if (jobs_.size() >= limits_.queued && queued() >= limits_.queued) {
    throw Failure(proto::kind::kUnavailable,
                  "the limit of {} queued jobs (max_queued_jobs) is reached", limits_.queued);
  }
}

void JobQueue::check_targets(const Json& targets, const store::Viewer& viewer) const {
  const std::optional<Targets::Clash> clash = targets_.find_clash(targets);
  if (!clash) return;
  const store::Ticket& writer = *clash->writer;
  const auto job = jobs_.find(writer.id);
  const bool can_name = job != jobs_.end() && job->second->is_stored && can_see(viewer, writer);
  Failure failure(proto::kind::kOutput, "{} is also an output of {}, which has not ended",
                  clash->path, can_name ? "job " + writer.id : "another job");
  failure.place.keys = {"outputs", clash->output};
  throw Failure(failure);
}

void JobQueue::add(Application application, const Json& planned, io::Reply reply) {
  const Json& targets = planned.at("targets");
  check_room();
  check_targets(targets, application.viewer);
  const auto job = std::make_shared<LiveJob>();
  job->ticket = ticket_for(application, planned, ++last_serial_);
  job->spec = std::move(application.checked_job);
  enrol(job, targets);

  store::Submission row{job->ticket, std::move(application.key), job->report_text(),
                        proto::to_text(targets), proto::to_text(job->spec)};
  store_->commit([row = std::move(row)](store::Tables& tables) { tables.add(row); },
                 [this, job, reply = std::move(reply)](std::optional<Failure> failure) {
                   if (failure) {
                     remove(*job);
                     failure->message.insert(0, "the job was not accepted: ");
                     reply({nullptr, std::move(failure)});
                     return;
                   }
                   job->is_stored = true;
                   events_.on_queued(*job);
                   scheduler_.add(*job);
                   scheduler_.start_waiting();
                   reply({job->ticket.id, std::nullopt});
                 });
}

void JobQueue::enrol(const std::shared_ptr<LiveJob>& job, const Json& targets) {
  job->claim = targets_.claim(targets, job->ticket);
  jobs_.emplace(job->ticket.id, job);
}

/// The caller keeps the job alive.
void JobQueue::remove(const LiveJob& job) {
  targets_.release(job.claim);
  started_.erase(job.ticket.serial);
  jobs_.erase(job.ticket.id);
}

void JobQueue::set_limits(QueueLimits limits) {
  limits_ = limits;
  scheduler_.set_limits(limits);
  scheduler_.start_waiting();
}

void JobQueue::close() {
  closed_ = true;
  scheduler_.close();
  verdicts_.close();
}

LiveJob* JobQueue::find(const std::string& id, const store::Viewer& viewer) {
  const auto found = jobs_.find(id);
  return found != jobs_.end() && can_see(viewer, found->second->ticket) ? found->second.get()
                                                                        : nullptr;
}

void JobQueue::freshen(store::Listing& listing) const {
  for (const auto& [serial, job] : started_) {
    if (!can_see(listing.viewer, job->ticket)) continue;
    listing.fresher.emplace(serial, store::Listing::Fresher{job->state, job->report_text()});
  }
}

std::vector<const LiveJob*> JobQueue::running_jobs(const store::Viewer& viewer) const {
  std::vector<const LiveJob*> jobs;
  for (const auto& [serial, job] : started_) {
    if (job->state == State::running && can_see(viewer, job->ticket)) jobs.push_back(job);
  }
  return jobs;
}

std::size_t JobQueue::running() const {
  return std::ranges::count_if(
      started_, [](const auto& entry) { return entry.second->state == State::running; });
}

}  // namespace headrace::jobs

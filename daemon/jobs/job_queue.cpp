#include "daemon/jobs/job_queue.hpp"

#include <algorithm>
#include <utility>

namespace headrace::jobs {
namespace {

using proto::Failure;
using proto::Json;

constexpr const char* kStopping = "the daemon is stopping";
constexpr std::size_t kMostPlaceless = 64;  // each holds a few threads and descriptors

int rank_of(const Json& job) {
  const std::string priority = job.at("options").value("priority", "normal");
  if (priority == "high") return 0;
  return priority == "normal" ? 1 : 2;
}

}  // namespace

JobQueue::JobQueue(Worker& worker, QueueLimits limits, JobRun::Observer on_state)
    : worker_(&worker), limits_(limits), on_state_(std::move(on_state)) {}

JobRun& JobQueue::add(Json checked_job, const Json& targets,
                      const std::optional<std::string>& key) {
  check_admission(targets);
  const Serial serial = ++last_serial_;
  const int rank = rank_of(checked_job);
  Entry& entry = entries_.emplace(serial, Entry{{*worker_, std::move(checked_job)}, rank, key, {}})
                     .first->second;

  by_id_[entry.run.id()] = serial;
  if (key) by_key_[*key] = serial;
  for (const Json& target : targets) by_target_[entry.targets.emplace_back(target)] = serial;
  waiting_.emplace(rank, serial);
  entry.run.observe([this, serial](const JobRun& run) {
    if (run.has_ended()) {
      retire(serial);
    } else if (run.uses_pipes()) {
      start_waiting();
    }
  });
  on_state_(entry.run);
  start_waiting();
  return entry.run;
}

void JobQueue::check_admission(const Json& targets) const {
  if (closed_) throw Failure(proto::kind::kUnavailable, kStopping);
  if (queued() >= limits_.queued) {
    throw Failure(proto::kind::kUnavailable, "the limit of {} queued jobs is reached",
                  limits_.queued);
  }
  for (const auto& [name, target] : targets.items()) {
    const auto writer = by_target_.find(target);
    if (writer == by_target_.end()) continue;
    Failure failure(proto::kind::kOutput, "{} is also an output of job {}, which has not ended",
                    writer->first, entries_.at(writer->second).run.id());
    failure.place.keys = {"outputs", name};
    throw Failure(failure);
  }
}

void JobQueue::start_waiting() {
  // A job with a pipe may stall for ever, so once it is under way it takes no place.
  const auto has_place = [this] {
    const auto is_piped = [this](Serial serial) { return entries_.at(serial).run.uses_pipes(); };
    const std::size_t piped = std::ranges::count_if(running_, is_piped);
    return running() - std::min(piped, kMostPlaceless) < limits_.running;
  };
  while (!closed_ && !waiting_.empty() && has_place() && worker_->ready()) {
    const Serial serial = waiting_.extract(waiting_.begin()).value().second;
    running_.insert(serial);
    JobRun& run = entries_.at(serial).run;
    run.start();
    on_state_(run);
  }
}

void JobQueue::record_usage(const Json& works) {
  for (const auto& [id, usage] : works.items()) {
    const auto found = by_id_.find(id);
    if (found != by_id_.end()) entries_.at(found->second).run.record_usage(usage);
  }
}

void JobQueue::close() {
  closed_ = true;
  while (!waiting_.empty()) entries_.at(waiting_.begin()->second).run.cancel(kStopping);
  for (const Serial serial : running_) entries_.at(serial).run.cancel(kStopping);
}

void JobQueue::retire(Serial serial) {
  Entry& entry = entries_.at(serial);
  waiting_.erase({entry.rank, serial});
  running_.erase(serial);
  for (const std::string& target : std::exchange(entry.targets, {})) by_target_.erase(target);
  on_state_(entry.run);

  if (ended_.size() == limits_.remembered) {
    forget(ended_.front());
    ended_.pop_front();
  }
  ended_.push_back(serial);
  start_waiting();
}

void JobQueue::forget(Serial serial) {
  const Entry& entry = entries_.at(serial);
  by_id_.erase(entry.run.id());
  if (entry.key) by_key_.erase(*entry.key);
  entries_.erase(serial);
}

JobRun& JobQueue::at(const std::string& id) { return entries_.at(serial_of(id)).run; }

JobRun* JobQueue::find_by_key(const std::optional<std::string>& key) {
  const auto found = key ? by_key_.find(*key) : by_key_.end();
  return found == by_key_.end() ? nullptr : &entries_.at(found->second).run;
}

Json JobQueue::list(const std::optional<std::string>& state,
                    const std::optional<std::string>& after, std::size_t limit) const {
  Json reports = Json::array();
  auto entry = entries_.upper_bound(after ? serial_of(*after) : 0);
  for (; entry != entries_.end() && reports.size() < limit; ++entry) {
    const JobRun& run = entry->second.run;
    if (!state || *state == proto::name_of(run.state())) reports.push_back(run.report());
  }
  return reports;
}

JobQueue::Serial JobQueue::serial_of(const std::string& id) const {
  const auto found = by_id_.find(id);
  if (found == by_id_.end()) throw Failure(proto::kind::kInvalid, "no job has the id '{}'", id);
  return found->second;
}

}  // namespace headrace::jobs

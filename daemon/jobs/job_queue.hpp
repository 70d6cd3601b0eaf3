#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "daemon/jobs/scheduler.hpp"
#include "daemon/jobs/verdicts.hpp"

namespace headrace::jobs {

/// A job that a worker has planned.
struct Application {
  std::string owner;
  std::string owner_name;
  store::Viewer viewer;  // whose jobs a refusal may name
  std::optional<std::string> key;
  proto::Json checked_job;
};

/// The jobs that have not ended. Those that have are only in the store.
class JobQueue {
 public:
  struct Events {
    std::function<void(const LiveJob&)> on_queued;
    std::function<void(const LiveJob&)> on_start;
    std::function<void(const LiveJob&)> on_progress;
    std::function<void(const LiveJob&, const proto::Failure& cause)> on_requeue;
    std::function<void(const Verdict&)> on_end;
  };

  JobQueue(io::EventLoop& loop, store::Store& store, WorkerPool& pool, QueueLimits limits,
           Events events);

  /// Takes up what the last daemon left. Throws Failure.
  void recover();
  /// Throws Failure if the queue is full or closed.
  void check_room() const;
  /// Throws Failure if one of these has a writer.
  void check_targets(const proto::Json& targets, const store::Viewer& viewer) const;
  /// For writers that are not in the queue.
  [[nodiscard]] Targets& targets() { return targets_; }
  /// Replies with the id once the job is on the disk. `planned` is the worker's answer.
  /// Throws Failure if there is no room, or a live job writes one of its outputs.
  void add(Application application, const proto::Json& planned, io::Reply reply);
  void cancel(LiveJob& job, const proto::Failure& reason) { scheduler_.cancel(job, reason); }
  void start_waiting() { scheduler_.start_waiting(); }
  void set_limits(QueueLimits limits);
  /// Stops the running jobs, which stay queued, and refuses new ones.
  void close();

  [[nodiscard]] LiveJob* find(const std::string& id, const store::Viewer& viewer);
  /// Adds the reports that are ahead of the store's.
  void freshen(store::Listing& listing) const;
  /// Oldest first.
  [[nodiscard]] std::vector<const LiveJob*> running_jobs(const store::Viewer& viewer) const;
  [[nodiscard]] std::size_t queued() const { return jobs_.size() - running(); }
  [[nodiscard]] std::size_t running() const;
  [[nodiscard]] bool is_sweeping() const { return verdicts_.is_sweeping(); }
  [[nodiscard]] bool is_idle() const { return scheduler_.is_idle() && verdicts_.is_idle(); }

 private:
  void enrol(const std::shared_ptr<LiveJob>& job, const proto::Json& targets);
  void remove(const LiveJob& job);

  store::Store* store_;
  QueueLimits limits_;
  Events events_;
  bool closed_ = false;
  store::Serial last_serial_ = 0;

  std::unordered_map<std::string_view, std::shared_ptr<LiveJob>> jobs_;  // by id
  std::map<store::Serial, const LiveJob*> started_;                      // at some time
  Targets targets_;
  Verdicts verdicts_;
  Scheduler scheduler_;
};

}  // namespace headrace::jobs

#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "daemon/jobs/job_run.hpp"

namespace headrace::jobs {

struct QueueLimits {
  std::size_t running = 8;
  std::size_t queued = 100'000;
  std::size_t remembered = 10'000;  // of those that have ended
};

/// Every job that the daemon knows: those that wait, by priority and then age; those that run side
/// by side; and the latest to have ended.
class JobQueue {
 public:
  /// `on_state` is told when a job is queued, starts and ends.
  JobQueue(Worker& worker, QueueLimits limits, JobRun::Observer on_state);

  /// Takes a job that the worker has planned. `targets` maps its outputs to their files.
  /// Throws Failure if a live job writes one of them, or the queue is full or closed.
  JobRun& add(proto::Json checked_job, const proto::Json& targets,
              const std::optional<std::string>& key);
  /// Starts jobs while there is room, and a worker is ready.
  void start_waiting();
  void set_limits(QueueLimits limits) {
    limits_ = limits;
    start_waiting();
  }
  /// Takes a worker's usage, by work.
  void record_usage(const proto::Json& works);
  /// Cancels every job, and refuses new ones.
  void close();

  /// Throws Failure if there is none.
  [[nodiscard]] JobRun& at(const std::string& id);
  [[nodiscard]] JobRun* find_by_key(const std::optional<std::string>& key);
  /// Reports, oldest first.
  [[nodiscard]] proto::Json list(const std::optional<std::string>& state,
                                 const std::optional<std::string>& after, std::size_t limit) const;
  [[nodiscard]] std::size_t queued() const { return waiting_.size(); }
  [[nodiscard]] std::size_t running() const { return running_.size(); }

 private:
  using Serial = std::uint64_t;  // the order of arrival
  struct Entry {
    JobRun run;
    int rank = 0;  // the lowest starts first
    std::optional<std::string> key;
    std::vector<std::string> targets;
  };

  void check_admission(const proto::Json& targets) const;
  void retire(Serial serial);
  void forget(Serial serial);
  [[nodiscard]] Serial serial_of(const std::string& id) const;

  Worker* worker_;
  QueueLimits limits_;
  JobRun::Observer on_state_;
  bool closed_ = false;
  Serial last_serial_ = 0;

  std::map<Serial, Entry> entries_;
  std::unordered_map<std::string, Serial> by_id_;
  std::unordered_map<std::string, Serial> by_key_;
  std::unordered_map<std::string, Serial> by_target_;  // live jobs only

  std::set<std::pair<int, Serial>> waiting_;
  std::set<Serial> running_;
  std::deque<Serial> ended_;
};

}  // namespace headrace::jobs

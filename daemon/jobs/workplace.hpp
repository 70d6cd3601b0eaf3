#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <set>
#include <string>

#include "daemon/jobs/supervised_worker.hpp"

namespace headrace::jobs {

class Workplace;

/// One work's stay with one worker process. It ends when either does.
class Tenancy {
 public:
  enum class Role : std::uint8_t { job, suspect, helper };
  /// Either may destroy the tenancy.
  struct Events {
    std::function<void(const proto::Json& usage)> on_usage;
    std::function<void(const proto::Failure& cause, bool was_alone)> on_lost;
  };

  Tenancy(Workplace& place, std::string work, Role role, Events events);
  Tenancy(const Tenancy&) = delete;
  Tenancy& operator=(const Tenancy&) = delete;
  ~Tenancy();

  /// A call about the work. There is no reply once the tenancy has ended.
  void call(const char* method, proto::Json params, io::Reply reply);
  [[nodiscard]] Workplace& place() const { return *place_; }

  bool uses_pipes = false;
  bool on_probation = false;  // nothing else may join it

 private:
  friend Workplace;

  Workplace* place_;
  std::string work_;
  Role role_;
  Events events_;
  std::shared_ptr<void> lasting_ = std::make_shared<bool>();
};

/// A worker, and what it is being used for.
class Workplace {
 public:
  using Clock = std::chrono::steady_clock;

  /// Of `events`, `is_in_use` is its own to answer.
  Workplace(io::EventLoop& loop, WorkerSetup setup, const PoolLimits& limits,
            SupervisedWorker::Events events);

  [[nodiscard]] SupervisedWorker& worker() { return worker_; }
  [[nodiscard]] const SupervisedWorker& worker() const { return worker_; }

  [[nodiscard]] bool is_empty() const { return tenants_.empty(); }
  [[nodiscard]] std::size_t count(Tenancy::Role role) const;
  [[nodiscard]] std::size_t jobs_with_pipes() const;
  /// A job with a pipe may stall for ever, so up to a number of them take no place.
  [[nodiscard]] std::size_t places_taken() const;
  [[nodiscard]] bool is_reserved() const;

  /// Whether it has lately had losses that no one job explains, and finished none since: the fault
  /// is then more likely the device's than theirs.
  [[nodiscard]] bool is_doubtful() const;
  [[nodiscard]] Clock::time_point last_loss() const { return last_loss_; }
  void note_success() { strikes_ = 0; }

  std::size_t open_checks = 0;  // calls that open users' files, and so may be what crashes it

 private:
  friend Tenancy;

  void on_usage(const proto::Json& usage);
  void on_lost(const proto::Failure& cause, bool had_started);
  void weigh_loss();

  SupervisedWorker::Events events_;
  std::list<Tenancy*> tenants_;
  int strikes_ = 0;
  std::set<std::string> possible_culprits_;  // here at the last strike, and at each loss since
  Clock::time_point last_loss_;
  SupervisedWorker worker_;
};

}  // namespace headrace::jobs

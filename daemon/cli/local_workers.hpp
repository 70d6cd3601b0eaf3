#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>

#include "daemon/cli/progress_bar.hpp"
#include "daemon/jobs/attempt.hpp"

namespace headrace::cli {

struct LocalResult {
  proto::Json report;
  std::optional<proto::Failure> failure;
  bool began = false;  // or else it was refused
};

/// Workers for the length of one command, which does one thing at a time with them. SIGINT cancels
/// that; SIGTERM and SIGHUP stop it at a checkpoint.
class LocalWorkers {
 public:
  /// Throws Failure if none starts.
  explicit LocalWorkers(const proto::Json& settings);
  LocalWorkers(const LocalWorkers&) = delete;
  LocalWorkers& operator=(const LocalWorkers&) = delete;
  ~LocalWorkers();

  /// The result has the `plan`.
  proto::Answer plan(const proto::Json& job);
  proto::Answer describe(const proto::Json& file);
  proto::Answer probe(const proto::Json& folders);
  /// Returns when the job has ended, having tried again if a worker was lost.
  LocalResult run(const jobs::Order& order, bool may_resume = true);
  /// As `run`, for a job that will not come again, and so leaves no checkpoint.
  LocalResult run_once(const proto::Json& job);
  /// Whether the last job has left them unfit for another.
  [[nodiscard]] bool are_spent() const {
    return signals_heard_ == 0 && (timeout_ || !pool_.has_room());
  }

 private:
  proto::Answer await(const std::function<void(io::Reply)>& call);

  jobs::Outcome persevere(const jobs::Order& order);
  jobs::Outcome attempt(const jobs::Order& order);
  /// Whether a worker can take the job again.
  bool await_replacement();
  void discard(const jobs::Order& order);
  [[nodiscard]] bool must_end() const { return signals_heard_ > 0 || timeout_; }

  io::EventLoop loop_;
  int signals_heard_ = 0;
  bool cancelled_ = false;  // by SIGINT
  io::Subscription cancel_signal_;
  io::Subscription stop_signals_;
  std::optional<proto::Failure> timeout_;  // once it has come

  proto::Json device_;
  std::map<std::size_t, proto::Failure> absent_;  // the workers that are not there, and why
  std::size_t losses_ = 0;
  jobs::WorkerPool pool_;

  ProgressBar bar_;
  LocalResult result_;
  bool was_prepared_ = false;
  bool uses_pipes_ = false;
};

}  // namespace headrace::cli

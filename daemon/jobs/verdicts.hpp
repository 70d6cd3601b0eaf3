#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "daemon/jobs/live_job.hpp"
#include "daemon/jobs/worker_pool.hpp"

namespace headrace::jobs {

struct Verdict {
  std::shared_ptr<LiveJob> job;
  LiveJob::Ending ending;
  proto::Json report;
  std::string text;  // of the report
};

/// Ends jobs in an order that no crash can harm: the verdict is committed, then the temporaries go,
/// and only then is anyone told. Among them is the receipt by which a job that has published its
/// outputs would know so, were it run again.
class Verdicts {
 public:
  Verdicts(io::EventLoop& loop, store::Store& store, WorkerPool& pool,
           std::function<void(const Verdict&)> announce);

  void pass(LiveJob& job, LiveJob::Ending ending);
  /// Removes the temporaries of a job whose verdict an earlier daemon committed.
  void sweep(LiveJob& job);
  /// A commit that fails is now tried no more: the next daemon takes that job up again.
  void close();
  [[nodiscard]] bool is_idle() const { return open_ == 0; }
  [[nodiscard]] bool is_sweeping() const { return sweeping_ > 0; }

 private:
  struct Case : Verdict {
    bool is_saved = false;
    bool is_old = false;
    bool leaves_files = false;  // for the next daemon, as its report now says
  };
  using CasePtr = std::shared_ptr<Case>;

  void save(const CasePtr& verdict);
  void save_later(CasePtr verdict);
  void save_again();
  void discard(CasePtr verdict);
  void discard_next();
  void on_discarded(const CasePtr& verdict, const std::optional<proto::Failure>& failure);
  void settle(const Case& verdict);

  io::EventLoop* loop_;
  store::Store* store_;
  WorkerPool* pool_;
  std::function<void(const Verdict&)> announce_;
  std::size_t open_ = 0;
  std::size_t sweeping_ = 0;
  bool closed_ = false;

  std::vector<CasePtr> unsaved_;
  io::Subscription next_try_;
  std::deque<CasePtr> to_discard_;
  std::size_t discarding_ = 0;
};

}  // namespace headrace::jobs

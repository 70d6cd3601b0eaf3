#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "daemon/io/event_loop.hpp"
#include "daemon/io/rpc_client.hpp"
#include "daemon/jobs/pool_limits.hpp"
#include "daemon/jobs/watchdog.hpp"
#include "daemon/jobs/worker_process.hpp"

namespace headrace::jobs {

struct WorkerSetup {
  proto::Json settings;  // for `start`
  WorkerProcess::Options process;
};

/// A line of worker processes, one after another. It replaces one that dies, hangs or reports that
/// its device has failed, lets one that is not used exit, and starts another when it is called.
class SupervisedWorker {
 public:
  struct Events {
    std::function<void(bool replaces)> on_ready = [](bool) {};
    /// The process has gone, or could not start. Its calls are answered after this.
    std::function<void(const proto::Failure& cause, bool had_started)> on_lost = [](auto&&...) {};
    std::function<void()> on_asleep = [] {};
    std::function<void(const proto::Json& usage)> on_usage = [](const auto&) {};
    /// Whether it must stay awake though no call is open.
    std::function<bool()> is_in_use = [] { return false; };
  };
  enum class Replacement : std::uint8_t { at_once, when_called };

  /// It begins asleep. `limits` may change, and must outlive it.
  SupervisedWorker(io::EventLoop& loop, WorkerSetup setup, const PoolLimits& limits,
                   Replacement replacement, Events events);

  void wake();
  /// Replies once, and never before it returns. A failure is of the kind `device` if the process
  /// was lost over the call, and `unavailable` if none could start.
  void call(std::string method, proto::Json params, io::Reply reply);
  /// Kills the process, which "the worker `did`" explains.
  void condemn(std::string_view did);
  /// Condemns the process unless the subscription is dropped in time.
  [[nodiscard]] io::Subscription deadline(std::chrono::milliseconds delay, std::string did);
  /// The same for a call that opens a job's files, during which no stage reports progress.
  [[nodiscard]] io::Subscription deadline_for_opening();
  /// Hangs up for good. No more replies or events come.
  void stop();

  [[nodiscard]] bool is_up() const { return state_ == State::up; }
  /// Whether it is up, or nothing but sleep keeps it from being so.
  [[nodiscard]] bool is_healthy() const { return !cause_ && !stopped_; }
  [[nodiscard]] bool has_process() const { return process_.has_value(); }
  /// Why it is not healthy.
  [[nodiscard]] const std::optional<proto::Failure>& cause() const { return cause_; }
  /// The answer to `start`; null until one has come.
  [[nodiscard]] const proto::Json& device() const { return device_; }
  [[nodiscard]] const WorkerSetup& setup() const { return setup_; }
  void set_up(WorkerSetup setup) { setup_ = std::move(setup); }

 private:
  using Clock = std::chrono::steady_clock;
  enum class State : std::uint8_t { asleep, pausing, starting, up, leaving };
  struct HeldCall {
    std::string method;
    proto::Json params;
    io::Reply reply;
  };

  void launch_after(std::chrono::milliseconds pause);
  void launch();
  void on_started(const proto::Json& device);
  void on_notification(const proto::Json& params);
  void tick();
  void kill(const proto::Failure& cause);
  void hang_up();
  void reap();
  void on_lost(const proto::Failure& cause);

  io::EventLoop* loop_;
  WorkerSetup setup_;
  const PoolLimits* limits_;
  Replacement replacement_;
  Events events_;
  proto::Json device_;

  State state_ = State::asleep;
  bool stopped_ = false;
  std::optional<proto::Failure> cause_;
  std::vector<HeldCall> held_;
  std::vector<io::Reply> orphans_;  // calls that are answered once the process has gone
  int failed_starts_ = 0;           // in a row
  Clock::time_point launch_time_;

  /// What belongs to one process.
  struct Life {
    Watchdog watchdog;
    std::optional<Clock::time_point> started;
    std::optional<Clock::time_point> last_used;
    int open_calls = 0;
    int open_runs = 0;
    bool goes_to_sleep = false;
    std::optional<proto::Failure> verdict;  // why it was killed
    io::Subscription next_tick;
    io::Subscription deadline;  // for starting, and then for leaving
  };
  Life life_;
  std::optional<WorkerProcess> process_;
  std::optional<io::RpcClient> link_;  // there is one for as long as there is a process
  io::Subscription child_signal_;
  io::Subscription next_launch_;
};

}  // namespace headrace::jobs

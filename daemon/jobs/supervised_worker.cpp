#include "daemon/jobs/supervised_worker.hpp"

#include <algorithm>
#include <csignal>
#include <utility>

namespace headrace::jobs {
namespace {

using proto::Answer;
using proto::Failure;
using proto::Json;
using std::chrono::milliseconds;
using namespace std::chrono_literals;

constexpr milliseconds kLeastTimeToStart = 1min;
constexpr milliseconds kLeastTimeToOpen = 10s;
constexpr milliseconds kTimeToLeave = 10s;
constexpr milliseconds kLongestPauseForACaller = 2s;

milliseconds pause_after(int failed_starts) {
  if (failed_starts == 0) return 0s;
  return std::min<milliseconds>(50ms * (1 << std::min(failed_starts, 10)), 30s);
}

}  // namespace

SupervisedWorker::SupervisedWorker(io::EventLoop& loop, WorkerSetup setup, const PoolLimits& limits,
                                   Replacement replacement, Events events)
    : loop_(&loop),
      setup_(std::move(setup)),
      limits_(&limits),
      replacement_(replacement),
      events_(std::move(events)),
      child_signal_(loop.on_signals({SIGCHLD}, [this] { reap(); })) {}

void SupervisedWorker::wake() {
  if (stopped_) return;
  if (state_ == State::asleep) launch_after(0s);
  if (state_ == State::pausing && launch_time_ > Clock::now() + kLongestPauseForACaller) {
    launch_after(kLongestPauseForACaller);
  }
}

void SupervisedWorker::call(std::string method, Json params, io::Reply reply) {
  if (!is_up()) {
    held_.push_back({std::move(method), std::move(params), std::move(reply)});
    wake();
    return;
  }
  const int runs = method == "run" ? 1 : 0;
  ++life_.open_calls;
  life_.open_runs += runs;
  life_.last_used = Clock::now();
  link_->call(
      std::move(method), std::move(params), [this, runs, reply = std::move(reply)](Answer answer) {
        const bool is_fatal = answer.failure && answer.failure->kind == proto::kind::kDevice;
        if (is_fatal && process_) {
          orphans_.push_back(reply);
          kill(*answer.failure);
          return;
        }
        if (process_) {
          --life_.open_calls;
          life_.open_runs -= runs;
        }
        reply(std::move(answer));
      });
}

void SupervisedWorker::condemn(std::string_view did) {
  kill(Failure(proto::kind::kDevice, "the worker {}", did));
}

io::Subscription SupervisedWorker::deadline(milliseconds delay, std::string did) {
  return loop_->after(delay, [this, did = std::move(did)] { condemn(did); });
}

io::Subscription SupervisedWorker::deadline_for_opening() {
  const auto& timeout = limits_->worker_timeout;
  if (!timeout) return {};
  return deadline(std::max(*timeout, kLeastTimeToOpen),
                  "hung: it did not read a job's files within worker_timeout");
}

void SupervisedWorker::stop() {
  stopped_ = true;
  next_launch_.reset();
  hang_up();
}

void SupervisedWorker::launch_after(milliseconds pause) {
  state_ = State::pausing;
  launch_time_ = Clock::now() + pause;
  next_launch_ = loop_->after(pause, [this] { launch(); });
}

void SupervisedWorker::launch() {
  try {
    process_.emplace(setup_.process);
  } catch (const Failure& failure) {
    on_lost(failure);
    return;
  }
  state_ = State::starting;
  link_.emplace(*loop_, process_->take_socket(),
                io::RpcClient::Handlers{[this](const Json& params) { on_notification(params); },
                                        [this] { hang_up(); }});
  link_->call("start", setup_.settings, [this](const Answer& answer) {
    if (state_ != State::starting) return;
    answer.failure ? kill(*answer.failure) : on_started(answer.result);
  });
  life_.next_tick = loop_->after(Watchdog::kTick, [this] { tick(); });
  if (const auto& timeout = limits_->worker_timeout) {
    life_.deadline = deadline(std::max(*timeout, kLeastTimeToStart), "took too long to start");
  }
}

void SupervisedWorker::on_started(const Json& device) {
  const bool replaces = cause_ && !device_.is_null();
  state_ = State::up;
  cause_.reset();
  life_.started = Clock::now();
  life_.deadline.reset();
  device_ = device;
  // Or the next would plan for whatever memory was free then, and `auto` would quietly carry on
  // with the CPU after the GPU had failed.
  setup_.settings["device"] = device.at("name");
  setup_.settings["device_memory"] = device.at("device_budget");
  setup_.settings["host_memory"] = device.at("host_budget");
  for (HeldCall& held : std::exchange(held_, {})) {
    call(std::move(held.method), std::move(held.params), std::move(held.reply));
  }
  events_.on_ready(replaces);
}

void SupervisedWorker::on_notification(const Json& params) {
  if (!params.contains("device")) {
    life_.watchdog.hear_heartbeat();
    return;
  }
  if (const Json& device = params["device"]; !device.is_null()) {
    life_.watchdog.hear_usage(device.at("stalled_seconds"));
  }
  events_.on_usage(params);
}

void SupervisedWorker::tick() {
  life_.next_tick = loop_->after(Watchdog::kTick, [this] { tick(); });
  if (const auto& timeout = limits_->worker_timeout) {
    if (const auto hang = life_.watchdog.tick(*timeout, life_.open_runs > 0)) {
      condemn("hung: it " + *hang);
      return;
    }
  }
  if (!life_.started) return;
  if (life_.open_calls > 0 || events_.is_in_use()) {
    life_.last_used = Clock::now();
  } else if (const auto& timeout = limits_->idle_timeout;
             timeout && Clock::now() - life_.last_used.value_or(*life_.started) >= *timeout) {
    life_.goes_to_sleep = true;
    hang_up();
  }
}

void SupervisedWorker::kill(const Failure& cause) {
  if (!process_) return;
  if (!life_.verdict) life_.verdict = cause;
  process_->kill();
  hang_up();
}

void SupervisedWorker::hang_up() {
  if (!process_) return;
  if (state_ != State::leaving) {
    state_ = State::leaving;
    if (!life_.goes_to_sleep && !cause_)
      cause_ = Failure(proto::kind::kDevice, "the worker has gone");
    link_->close();
    life_.deadline = deadline(kTimeToLeave, "hung up but did not exit");
  }
  // Its exit may have been signalled already. Callers are spared the events that follow.
  life_.next_tick = loop_->after(0s, [this] { reap(); });
}

/// A worker has gone once its last answers have been read, and it can write to no file.
void SupervisedWorker::reap() {
  if (state_ != State::leaving) return;
  const std::optional<std::string> ending = process_->ending();
  if (!ending) return;
  for (io::Reply& reply : link_->take_unanswered()) orphans_.push_back(std::move(reply));
  link_.reset();
  process_.reset();
  state_ = State::asleep;
  if (stopped_) {
    life_ = {};
  } else if (life_.goes_to_sleep) {
    life_ = {};
    failed_starts_ = 0;
    if (!held_.empty()) wake();
    events_.on_asleep();
  } else {
    on_lost(life_.verdict.value_or(Failure(proto::kind::kDevice, "the worker {}", *ending)));
  }
}

void SupervisedWorker::on_lost(const Failure& cause) {
  const Life life = std::exchange(life_, {});
  const bool was_of_use = life.last_used || (life.started && Clock::now() - *life.started > 1s);
  failed_starts_ = was_of_use ? 0 : failed_starts_ + 1;
  cause_ = cause;
  const auto refused = life.started ? std::vector<HeldCall>() : std::exchange(held_, {});
  const std::vector<io::Reply> orphans = std::exchange(orphans_, {});
  state_ = State::asleep;
  if (replacement_ == Replacement::at_once || !held_.empty()) {
    launch_after(pause_after(failed_starts_));
  }

  events_.on_lost(cause, life.started.has_value());
  for (const io::Reply& reply : orphans) reply({nullptr, cause});
  for (const HeldCall& held : refused) {
    held.reply(
        {nullptr, Failure(proto::kind::kUnavailable, "no worker could start: {}", cause.message)});
  }
}

}  // namespace headrace::jobs

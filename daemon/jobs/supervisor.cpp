#include "daemon/jobs/supervisor.hpp"

#include <chrono>
#include <csignal>
#include <utility>

namespace headrace::jobs {
namespace {

using proto::Answer;
using proto::Failure;
using proto::Json;
using namespace std::chrono_literals;

constexpr auto kPauseAfterFailedStart = 2s;
constexpr auto kPatience = 8s;

}  // namespace

Supervisor::Supervisor(io::EventLoop& loop, Json settings, Events events)
    : loop_(&loop),
      settings_(std::move(settings)),
      events_(std::move(events)),
      child_signal_(loop.on_signals({SIGCHLD}, [this] { reap(); })) {}

void Supervisor::start(const std::function<bool()>& abandon) {
  launch();
  loop_->run_until([&] { return started_ || cause_ || abandon(); });
  if (cause_) throw Failure(*cause_);
}

void Supervisor::wind_down(const std::function<bool()>& cancelled_work_ended) {
  const io::Subscription deadline = loop_->after(kPatience, [this] {
    condemn(Failure(proto::kind::kDevice, "the worker did not stop when asked"));
  });
  loop_->run_until(cancelled_work_ended);
}

void Supervisor::stop() {
  stopping_ = true;
  next_launch_.reset();
  if (link_) link_->close();
  reap();
  wind_down([this] { return !process_; });
  child_signal_.reset();
}

void Supervisor::call(std::string method, Json params, io::Reply reply) {
  if (!ready()) {
    held_.push_back({std::move(method), std::move(params), std::move(reply)});
    return;
  }
  link_->call(std::move(method), std::move(params),
              [this, reply = std::move(reply)](Answer answer) {
                // First, so that what the reply calls next waits for the new worker.
                const auto& failure = answer.failure;
                if (failure && failure->kind == proto::kind::kDevice) condemn(*failure);
                reply(std::move(answer));
              });
}

void Supervisor::launch() {
  cause_.reset();
  Json settings = settings_;
  std::optional<int> standard_output;
  if (settings.contains("standard_output")) {
    standard_output =
        std::exchange(settings["standard_output"], WorkerProcess::kStandardOutput).get<int>();
  }
  try {
    process_.emplace(WorkerProcess::Options{.standard_output = standard_output});
  } catch (const Failure& failure) {
    on_gone(failure, {});
    return;
  }
  link_.emplace(*loop_, process_->take_socket(),
                io::RpcClient::Handlers{[this](const Json& params) { if (params.contains("device")) events_.on_usage(params); }, [this] { reap(); }});
  link_->call("start", std::move(settings), [this](const Answer& answer) {
    answer.failure ? condemn(*answer.failure) : on_started(answer.result);
  });
}

void Supervisor::on_started(const Json& device) {
  started_ = true;
  // Or `auto` would quietly carry on with the CPU after the GPU had failed.
  settings_["device"] = device.at("name");
  for (HeldCall& held : std::exchange(held_, {})) {
    call(std::move(held.method), std::move(held.params), std::move(held.reply));
  }
  events_.on_ready(device);
}

void Supervisor::condemn(const Failure& cause) {
  if (!process_) return;
  if (!cause_) cause_ = cause;
  link_->close();
  process_->kill();
  reap();
}

/// A worker has gone once its process has ended and its last answers have been read.
void Supervisor::reap() {
  if (!process_ || link_->is_open()) return;
  const std::optional<std::string> ending = process_->ending();
  if (!ending) return;
  std::vector<io::Reply> orphans = link_->take_unanswered();
  link_.reset();
  process_.reset();
  on_gone(cause_.value_or(Failure(proto::kind::kDevice, "the worker {}", *ending)),
          std::move(orphans));
}

void Supervisor::on_gone(const Failure& cause, std::vector<io::Reply> orphans) {
  cause_ = cause;
  const bool had_started = std::exchange(started_, false);
  if (!had_started) {
    for (HeldCall& held : std::exchange(held_, {})) orphans.push_back(std::move(held.reply));
  }
  if (!stopping_) {
    events_.on_lost(cause);
    next_launch_ = loop_->after(had_started ? 0s : kPauseAfterFailedStart, [this] { launch(); });
  }
  for (const io::Reply& reply : orphans) reply({nullptr, cause});
}

}  // namespace headrace::jobs

#include "daemon/server/service.hpp"

#include <utility>

#include "daemon/jobs/supervisor.hpp"
#include "daemon/metrics/metrics.hpp"
#include "daemon/server/methods.hpp"
#include "daemon/store/schema.hpp"
#include "proto/text.hpp"

namespace headrace::server {

using proto::Json;
using Severity = Event::Severity;

struct Service::Parts {
  Parts(io::EventLoop& loop, const Config& config, Observer observer)
      : tell(std::move(observer)),
        supervisor(loop, config.worker_settings,
                   {.on_ready = [this](const Json& summary) { on_worker_ready(summary); },
                    .on_lost = [this](const proto::Failure& cause) { on_worker_lost(cause); },
                    .on_usage = [this](const Json& usage) { on_usage(usage); }}),
        queue(supervisor, {.running = config.max_running_jobs},
              [this](const jobs::JobRun& run) { on_job_state(run); }),
        methods(supervisor, queue) {}

  void on_worker_ready(const Json& summary) {
    device = summary.at("name");
    tell({Severity::info,
          fmt::format(
              "the worker is ready on {} ({}), with {} of device memory and {} of host memory",
              device, summary.value("description", ""),
              proto::format_size(summary.at("device_budget")),
              proto::format_size(summary.at("host_budget")))});
    metrics.worker_started(summary);
    queue.start_waiting();
  }

  void on_worker_lost(const proto::Failure& cause) {
    if (device.empty()) return;  // the first could not start, which ends the daemon
    tell({Severity::error, cause.message + "; starting another worker"});
    metrics.worker_lost();
  }

  void on_usage(const Json& usage) {
    metrics.record_usage(usage.at("device"));
    queue.record_usage(usage.at("works"));
  }

  void on_job_state(const jobs::JobRun& run) {
    metrics.set_live_jobs(queue.queued(), queue.running());
    if (run.state() == proto::State::running) metrics.job_started(run.queued_seconds());
    if (run.has_ended()) metrics.job_ended(run.report());

    const char* const state = proto::name_of(run.state());
    if (const auto& failure = run.failure()) {
      tell({run.state() == proto::State::failed ? Severity::warning : Severity::info,
            fmt::format("job {} {}: {}", run.id(), state, failure->message), run.id()});
    } else if (run.has_ended()) {
      tell({Severity::info,
            fmt::format("job {} {} in {:.3f} s", run.id(), state,
                        run.report().value("seconds", 0.0)),
            run.id()});
    } else {
      tell({Severity::debug, fmt::format("job {} is {}", run.id(), state), run.id()});
    }
  }

  Observer tell;
  std::string device;
  metrics::Metrics metrics;
  jobs::Supervisor supervisor;
  jobs::JobQueue queue;
  Methods methods;
};

void Service::check(const Config& config) { store::check_database(config.state); }

Service::Service(io::EventLoop& loop, const Config& config, Observer observer)
    : parts_(std::make_unique<Parts>(loop, config, std::move(observer))) {}

Service::~Service() = default;

void Service::start(const std::function<bool()>& abandon) { parts_->supervisor.start(abandon); }

void Service::apply(const Config& config) {
  parts_->queue.set_limits({.running = config.max_running_jobs});
}

void Service::stop() {
  parts_->queue.close();
  parts_->supervisor.wind_down([this] { return parts_->queue.running() == 0; });
  parts_->supervisor.stop();
}

Methods& Service::methods() { return parts_->methods; }
bool Service::ready() const { return parts_->supervisor.ready(); }
std::string Service::device() const { return parts_->device; }
std::string Service::metrics_text() const { return parts_->metrics.text(); }

}  // namespace headrace::server

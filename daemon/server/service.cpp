#include "daemon/server/service.hpp"

#include <fmt/format.h>

#include <csignal>
#include <utility>

#include "daemon/jobs/spread_calls.hpp"
#include "daemon/metrics/metrics.hpp"
#include "daemon/server/methods.hpp"
#include "daemon/server/submissions.hpp"
#include "daemon/server/token.hpp"
#include "daemon/server/waiters.hpp"
#include "daemon/store/schema.hpp"
#include "proto/text.hpp"

namespace headrace::server {
namespace {

using namespace std::chrono_literals;
using jobs::LiveJob;
using proto::Failure;
using proto::Json;
using Severity = Event::Severity;

constexpr auto kTimeToClearUp = 5s;
constexpr auto kTimeToEndJobs = 7500ms;
constexpr auto kTimeToCommit = 8500ms;

jobs::PoolLimits pool_limits(const Config& config) {
  return {.places = config.max_running_jobs,
          .idle_timeout = config.worker_idle_timeout,
          .worker_timeout = config.worker_timeout};
}

jobs::QueueLimits queue_limits(const Config& config) {
  return {.running = config.max_running_jobs,
          .queued = config.max_queued_jobs,
          .attempts = config.max_attempts};
}

/// Ends a wait that has gone on for too long.
struct Deadline {
  Deadline(io::EventLoop& loop, std::chrono::milliseconds delay)
      : timer(loop.after(delay, [this] { has_passed = true; })) {}

  bool has_passed = false;
  io::Subscription timer;
};

}  // namespace

struct Service::Parts {
  Parts(io::EventLoop& event_loop, const Config& config, Observer observer)
      : loop(&event_loop),
        tell(std::move(observer)),
        store(event_loop, config.state, std::bind_front(&Parts::on_store_health, this)),
        pool(event_loop, config.worker_settings, pool_limits(config),
             {.on_ready = std::bind_front(&Parts::on_worker_ready, this),
              .on_lost = std::bind_front(&Parts::on_worker_lost, this),
              .on_asleep = std::bind_front(&Parts::on_worker_asleep, this),
              .on_usage = std::bind_front(&metrics::Metrics::record_usage, &metrics),
              .on_room = [this] { queue.start_waiting(); }}),
        queue(event_loop, store, pool, queue_limits(config),
              {.on_queued = [this](const LiveJob& job) { log(Severity::debug, job, "is queued"); },
               .on_start = std::bind_front(&Parts::on_job_start, this),
               .on_progress = std::bind_front(&Parts::on_job_progress, this),
               .on_requeue = std::bind_front(&Parts::on_job_requeue, this),
               .on_end = std::bind_front(&Parts::on_job_end, this)}),
        spread_calls(event_loop, pool, queue),
        submissions(store, pool, queue),
        methods(store, pool, queue, spread_calls, submissions, waiters) {}

  void on_store_health(const std::optional<Failure>& failure) {
    metrics.set_database_writable(!failure);
    if (failure) {
      tell({Severity::error, failure->message + "; no job is accepted or ends until it recovers"});
    } else {
      tell({Severity::info, "the database can be written again"});
    }
  }

  void on_worker_ready(std::size_t worker, const Json& device, bool replaces) {
    devices[worker] = device.at("name");
    tell({Severity::info,
          fmt::format("{} is ready on {} ({}), with {} of device memory and {} of host memory",
                      name_of(worker), devices[worker], device.value("description", ""),
                      proto::format_size(device.at("device_budget")),
                      proto::format_size(device.at("host_budget")))});
    metrics.worker_started(worker, device, replaces);
  }

  void on_worker_lost(std::size_t worker, const Failure& cause) {
    metrics.worker_gone(worker, metrics::WorkerState::down);
    if (devices.empty() && pool.size() == 1) return;  // that ends the daemon, which says why
    tell({Severity::error,
          fmt::format("{}{}; starting another worker",
                      pool.size() > 1 ? name_of(worker) + ": " : "", cause.message)});
  }

  void on_worker_asleep(std::size_t worker) {
    metrics.worker_gone(worker, metrics::WorkerState::asleep);
    tell({Severity::info, name_of(worker) + " was idle, and has given its memory back"});
  }

  void on_job_start(const LiveJob& job) {
    const int attempt = job.tally.attempts;
    if (attempt == 1) {
      metrics.job_started(std::max(store::now() - job.ticket.submitted, 0.0));
      log(Severity::debug, job, "is running");
    } else {
      metrics.job_retried();
      log(Severity::info, job, fmt::format("is running again, in attempt {}", attempt));
    }
    on_job_progress(job);
  }

  void on_job_progress(const LiveJob& job) const {
    waiters.tell_progress(job.ticket.id, job.report);
  }

  void on_job_requeue(const LiveJob& job, const Failure& cause) const {
    log(cause.kind == proto::kind::kUnavailable ? Severity::info : Severity::warning, job,
        "is queued again: " + cause.message);
    on_job_progress(job);
  }

  void on_job_end(const jobs::Verdict& verdict) {
    metrics.job_ended(verdict.report);
    waiters.answer(verdict.job->ticket.id, verdict.text);
    const proto::State state = jobs::state_after(verdict.ending);
    log(state == proto::State::failed ? Severity::warning : Severity::info, *verdict.job,
        verdict.ending
            ? fmt::format("{}: {}", proto::name_of(state), verdict.ending->message)
            : fmt::format("succeeded in {:.3f} s", verdict.report.value("seconds", 0.0)));
  }

  void log(Severity severity, const LiveJob& job, std::string_view what) const {
    const store::Ticket& ticket = job.ticket;
    tell({severity, fmt::format("job {} {}", ticket.id, what), ticket.id, ticket.owner_name});
  }

  [[nodiscard]] std::string name_of(std::size_t worker) const {
    return pool.size() == 1 ? "the worker" : fmt::format("worker {}", worker);
  }

  io::EventLoop* loop;
  Observer tell;
  std::map<std::size_t, std::string> devices;  // of the workers that have ever started
  metrics::Metrics metrics;
  Waiters waiters;
  store::Store store;
  jobs::WorkerPool pool;
  jobs::JobQueue queue;
  jobs::SpreadCalls spread_calls;
  Submissions submissions;
  Methods methods;
};

void Service::check(const Config& config) { store::check_database(config.state); }

Service::Service(io::EventLoop& loop, const Config& config, Observer observer) {
  std::signal(SIGXFSZ, SIG_IGN);  // a limit on the size of files then fails only the commit
  make_state_folder(config.state);
  parts_ = std::make_unique<Parts>(loop, config, std::move(observer));
  parts_->queue.recover();
  parts_->store.keep_history(config.history);
  if (const std::size_t queued = parts_->queue.queued(); queued > 0) {
    parts_->tell({Severity::info, fmt::format("jobs taken up from the last run: {}", queued)});
  }
}

Service::~Service() = default;

void Service::start(const std::function<bool()>& abandon) {
  parts_->pool.start(abandon);
  // A client that sees that its job has ended expects its temporaries to be gone.
  const Deadline deadline(*parts_->loop, kTimeToClearUp);
  parts_->loop->run_until(
      [&] { return !parts_->queue.is_sweeping() || deadline.has_passed || abandon(); });
}

void Service::apply(const Config& config) {
  parts_->store.keep_history(config.history);
  parts_->pool.set_limits(pool_limits(config));
  parts_->queue.set_limits(queue_limits(config));
}

void Service::stop() {
  Parts& parts = *parts_;
  const Deadline for_jobs(*parts.loop, kTimeToEndJobs);
  const Deadline for_commits(*parts.loop, kTimeToCommit);
  parts.store.keep_history(std::nullopt);
  parts.queue.close();
  parts.spread_calls.close();
  parts.pool.wind_down([&] {
    return (parts.queue.is_idle() && parts.spread_calls.is_idle()) || for_jobs.has_passed;
  });
  parts.pool.stop();
  parts.store.flush();
  parts.loop->run_until([&] { return parts.store.is_idle() || for_commits.has_passed; });
  parts.waiters.close();
}

Methods& Service::methods() { return parts_->methods; }
bool Service::ready() const { return parts_->pool.ready(); }

std::string Service::device() const {
  std::string names;
  for (const auto& [worker, name] : parts_->devices) names += (names.empty() ? "" : ",") + name;
  return names;
}

std::string Service::activity() const {
  return fmt::format("{} running, {} queued, {}", parts_->queue.running(), parts_->queue.queued(),
                     ready() ? "on " + device() : "and no worker is healthy");
}

std::string Service::metrics_text() const {
  parts_->metrics.set_live_jobs(parts_->queue.queued(), parts_->queue.running());
  return parts_->metrics.text();
}

}  // namespace headrace::server

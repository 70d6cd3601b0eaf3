#include "daemon/metrics/metrics.hpp"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <array>
#include <map>
#include <nlohmann/json.hpp>
#include <vector>

#include "proto/defaults.hpp"
#include "proto/report.hpp"

namespace headrace::metrics {
namespace {

using prometheus::Counter;
using prometheus::Family;
using prometheus::Gauge;
using prometheus::Histogram;
using proto::Json;

constexpr std::array kPools{"device", "host"};
constexpr std::array kWorkerStates{"ready", "asleep", "down"};
constexpr std::array kSecondsBuckets{0.001, 0.005, 0.025, 0.1,   0.25,   1.0,    2.5,
                                     10.0,  30.0,  120.0, 600.0, 1800.0, 3600.0, 14400.0};
constexpr std::array kOverlapBuckets{0.1, 0.25, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99, 1.0};

/// A counter fed from a figure that starts again at zero with each worker.
struct StageCounter {
  const char* stage;
  const char* figure;
  Counter* counter;
  double counted = 0;
};

/// One worker's part in a gauge that others may share.
struct Share {
  void set(double value) {
    gauge->Increment(value - held);
    held = value;
  }

  Gauge* gauge = nullptr;
  double held = 0;
};

struct Worker {
  WorkerState state = WorkerState::down;
  std::vector<StageCounter> stage_counters;  // none until it has first started
  std::map<std::string, Share> used;         // by the name of the worker's figure
  std::map<std::string, Share> budgets;
};

}  // namespace

struct Metrics::State {
  Family<Counter>& counters(const std::string& name, const char* help) {
    return prometheus::BuildCounter().Name("headrace_" + name).Help(help).Register(registry);
  }
  Family<Gauge>& gauges(const std::string& name, const char* help) {
    return prometheus::BuildGauge().Name("headrace_" + name).Help(help).Register(registry);
  }
  template <class Bounds>
  Histogram& histogram(const std::string& name, const char* help, const Bounds& bounds) {
    auto& family =
        prometheus::BuildHistogram().Name("headrace_" + name).Help(help).Register(registry);
    return family.Add({}, Histogram::BucketBoundaries(bounds.begin(), bounds.end()));
  }

  void add_series(Worker& worker, const std::string& device) {
    for (const char* stage : proto::kStageNames) {
      const auto add = [&](const char* figure, Family<Counter>& family, prometheus::Labels labels) {
        labels.insert({{"stage", stage}, {"device", device}});
        worker.stage_counters.push_back({stage, figure, &family.Add(labels)});
      };
      add("bytes", bytes, {});
      add("busy_seconds", busy, {});
      add("overlapped_seconds", overlapped, {});
      add("starved_seconds", stalled, {{"reason", "starved"}});
      add("blocked_seconds", stalled, {{"reason", "blocked"}});
    }
    for (const std::string pool : kPools) {
      const prometheus::Labels labels{{"pool", pool}, {"device", device}};
      worker.used[pool + "_bytes"].gauge = &used.Add(labels);
      worker.budgets[pool + "_budget"].gauge = &budget.Add(labels);
    }
  }

  void count_workers() {
    for (std::size_t state = 0; state < kWorkerStates.size(); ++state) {
      const auto count = std::ranges::count_if(workers, [&](const auto& entry) {
        return entry.second.state == static_cast<WorkerState>(state);
      });
      worker_states.Add({{"state", kWorkerStates.at(state)}}).Set(static_cast<double>(count));
    }
  }

  prometheus::Registry registry;
  std::map<std::size_t, Worker> workers;

  Family<Counter>& bytes = counters("stage_bytes_total", "Bytes that a stage has handled.");
  Family<Counter>& busy = counters("stage_busy_seconds_total", "Time that a stage was working.");
  Family<Counter>& overlapped = counters("stage_overlapped_seconds_total",
                                         "Time that a stage was working while another was too.");
  Family<Counter>& stalled =
      counters("stage_stall_seconds_total",
               "Time that a stage waited for input (starved) or room (blocked).");
  Family<Counter>& ended_jobs = counters("jobs_total", "Jobs that have ended.");
  Family<Gauge>& live_jobs = gauges("jobs", "Jobs that are queued or running.");
  Family<Gauge>& used = gauges("memory_used_bytes", "Memory that jobs hold.");
  Family<Gauge>& budget = gauges("memory_budget_bytes", "Memory that jobs may hold.");
  Family<Gauge>& worker_states = gauges("workers", "Workers that are ready, asleep or down.");
  Gauge& writable = gauges("database_writable", "Whether the last commit succeeded.").Add({});
  Counter& retries = counters("job_retries_total", "Starts of a job after its first.").Add({});
  Counter& restarts = counters("worker_restarts_total", "Workers that were replaced.").Add({});
  Histogram& overlap =
      histogram("job_overlap_ratio", "Overlap of the stages of a job.", kOverlapBuckets);
  Histogram& duration =
      histogram("job_duration_seconds", "Time that a job ran for.", kSecondsBuckets);
  Histogram& queue_time =
      histogram("job_queue_seconds", "Time that a job waited to start.", kSecondsBuckets);
};

Metrics::Metrics() : state_(std::make_unique<State>()) {
  state_->gauges("build_info", "The version of Headrace, as a label.")
      .Add({{"version", std::string(proto::kVersion)}})
      .Set(1);
  // A series that appears only with its first event would hide that event from `rate`.
  for (const char* state : {"succeeded", "failed", "cancelled"}) {
    state_->ended_jobs.Add({{"state", state}});
  }
  set_live_jobs(0, 0);
  set_database_writable(true);
  state_->count_workers();
}

Metrics::~Metrics() = default;

void Metrics::worker_started(std::size_t worker, const Json& device, bool replaces) {
  Worker& started = state_->workers[worker];
  if (started.stage_counters.empty()) state_->add_series(started, device.at("name"));
  if (replaces) state_->restarts.Increment();
  for (auto& [figure, share] : started.budgets) share.set(device.at(figure));
  started.state = WorkerState::ready;
  state_->count_workers();
}

void Metrics::worker_gone(std::size_t worker, WorkerState state) {
  Worker& gone = state_->workers[worker];
  for (StageCounter& stage : gone.stage_counters) stage.counted = 0;
  for (auto& [figure, share] : gone.used) share.set(0);
  gone.state = state;
  state_->count_workers();
}

void Metrics::record_usage(std::size_t worker, const Json& usage) {
  Worker& measured = state_->workers[worker];
  for (StageCounter& stage : measured.stage_counters) {
    const double total = usage.at("stages").at(stage.stage).at(stage.figure);
    if (total <= stage.counted) continue;
    stage.counter->Increment(total - stage.counted);
    stage.counted = total;
  }
  for (auto& [figure, share] : measured.used) share.set(usage.at(figure));
}

void Metrics::set_database_writable(bool is_writable) { state_->writable.Set(is_writable ? 1 : 0); }

void Metrics::set_live_jobs(std::size_t queued, std::size_t running) {
  state_->live_jobs.Add({{"state", "queued"}}).Set(static_cast<double>(queued));
  state_->live_jobs.Add({{"state", "running"}}).Set(static_cast<double>(running));
}

void Metrics::job_started(double queued_seconds) { state_->queue_time.Observe(queued_seconds); }

void Metrics::job_retried() { state_->retries.Increment(); }

void Metrics::job_ended(const Json& report) {
  const std::string state = report.at("state");
  state_->ended_jobs.Add({{"state", state}}).Increment();
  if (state != proto::name_of(proto::State::succeeded)) return;
  state_->duration.Observe(report.at("seconds"));
  if (!report.at("overlap").is_null()) state_->overlap.Observe(report["overlap"]);
}

std::string Metrics::text() const {
  return prometheus::TextSerializer().Serialize(state_->registry.Collect());
}

}  // namespace headrace::metrics

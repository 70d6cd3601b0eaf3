#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "proto/json.hpp"

namespace headrace::metrics {

enum class WorkerState : std::uint8_t { ready, asleep, down };

/// What /metrics shows. No label holds a job, a path or a user.
class Metrics {
 public:
  Metrics();
  Metrics(const Metrics&) = delete;
  Metrics& operator=(const Metrics&) = delete;
  ~Metrics();

  // Workers on one device add up under its name.
  void worker_started(std::size_t worker, const proto::Json& device, bool replaces);
  void worker_gone(std::size_t worker, WorkerState state);
  /// Takes the worker's totals since its start.
  void record_usage(std::size_t worker, const proto::Json& usage);
  void set_database_writable(bool is_writable);

  void set_live_jobs(std::size_t queued, std::size_t running);
  void job_started(double queued_seconds);
  void job_retried();
  void job_ended(const proto::Json& report);

  /// In Prometheus's text format.
  [[nodiscard]] std::string text() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace headrace::metrics

#pragma once

#include <chrono>
#include <optional>
#include <string>

namespace headrace::jobs {

/// Tells a worker that hangs from one that waits. It counts ticks and reads no clock, so time for
/// which this program was suspended is not held against the worker.
class Watchdog {
 public:
  using Duration = std::chrono::milliseconds;
  static constexpr Duration kTick{250};

  void hear_heartbeat();
  /// `stalled_seconds` is how long the pipeline has had operations under way with none ending.
  void hear_usage(double stalled_seconds);
  /// How the worker hangs, if it does. One that `runs_segments` owes reports of its usage.
  [[nodiscard]] std::optional<std::string> tick(Duration timeout, bool runs_segments);

 private:
  bool was_heard_ = false;
  Duration silent_for_{0};
  Duration unreported_for_{0};
  double stalled_seconds_ = 0;
  Duration overdue_for_{0};
};

}  // namespace headrace::jobs

#pragma once

#include <cstdint>
#include <optional>
#include <queue>
#include <set>
#include <vector>

#include "core/pipeline/usage.hpp"

namespace headrace {

/// Seconds on the host's steady clock.
double now();

/// When one operation ran. Spans are the one source of reports, metrics, traces and timelines.
struct TimedSpan {
  Stage stage{};
  double start = 0;
  double end = 0;
  Index bytes = 0;
};

/// What a stage is doing. Where several jobs differ, the later member wins.
enum class Activity : std::uint8_t { finished, starved, blocked, working };

/// Sums spans into busy and overlapped time, in constant memory. Spans arrive late and out of
/// order, so time is only counted up to the issue of the oldest operation still in flight.
class Meter {
 public:
  using Ticket = std::multiset<double>::const_iterator;

  /// Announces an operation, whose spans will not start before `time`.
  Ticket issue(double time) { return in_flight_.insert(time); }
  /// One of an operation that is still in flight.
  void add(const TimedSpan& span);
  void complete(Ticket ticket);

  /// Says what the stages do from `time` on, and which one the others wait for.
  void observe(double time, const PerStage<Activity>& activities, std::optional<Stage> limiting);

  [[nodiscard]] const PerStage<StageUsage>& stages() const { return stages_; }
  [[nodiscard]] const BusyBins& timeline() const { return timeline_; }
  /// For how long operations have been in flight, and none has ended.
  [[nodiscard]] double stalled_seconds(double time) const {
    return in_flight_.empty() ? 0 : time - std::max(*in_flight_.begin(), last_end_);
  }
  /// From the first span's start to the end of the last that has been counted.
  [[nodiscard]] double span_seconds() const { return counted_to_ - first_start_.value_or(0); }

 private:
  struct Edge {
    double time;
    Stage stage;
    int change;

    bool operator>(const Edge& other) const { return time > other.time; }
  };

  void count_to(double time);

  PerStage<StageUsage> stages_;
  BusyBins timeline_;
  std::multiset<double> in_flight_;
  std::priority_queue<Edge, std::vector<Edge>, std::greater<>> edges_;
  PerStage<int> running_{};
  std::optional<double> first_start_;
  double counted_to_ = 0;
  double last_end_ = 0;

  double observed_at_ = 0;
  PerStage<Activity> activities_{};
  std::optional<Stage> limiting_;
};

/// Adds one sweep's figures to a job's.
void add_sweep(JobUsage& usage, const Meter& meter);

}  // namespace headrace

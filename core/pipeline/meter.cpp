#include "core/pipeline/meter.hpp"

#include <algorithm>
#include <chrono>

namespace headrace {

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void Meter::add(const TimedSpan& span) {
  last_end_ = std::max(last_end_, span.end);
  stages_[span.stage].bytes += span.bytes;
  edges_.push({span.start, span.stage, +1});
  edges_.push({span.end, span.stage, -1});
}

void Meter::complete(Ticket ticket) {
  in_flight_.erase(ticket);
  while (!edges_.empty() && (in_flight_.empty() || edges_.top().time <= *in_flight_.begin())) {
    const Edge edge = edges_.top();
    edges_.pop();
    count_to(edge.time);
    running_[edge.stage] += edge.change;
  }
}

void Meter::count_to(double time) {
  if (!first_start_) first_start_ = counted_to_ = time;
  const double seconds = std::max(time - counted_to_, 0.0);
  timeline_.add(counted_to_, time, running_);
  counted_to_ += seconds;
  const bool overlapping = std::ranges::count_if(running_, [](int n) { return n > 0; }) > 1;
  for (const Stage stage : kStages) {
    if (running_[stage] <= 0) continue;
    stages_[stage].busy_seconds += seconds;
    if (overlapping) stages_[stage].overlapped_seconds += seconds;
  }
}

void Meter::observe(double time, const PerStage<Activity>& activities,
                    std::optional<Stage> limiting) {
  const double seconds = time - observed_at_;
  for (const Stage stage : kStages) {
    if (activities_[stage] == Activity::starved) stages_[stage].starved_seconds += seconds;
    if (activities_[stage] == Activity::blocked) stages_[stage].blocked_seconds += seconds;
  }
  if (limiting_) stages_[*limiting_].limiting_seconds += seconds;
  observed_at_ = time;
  activities_ = activities;
  limiting_ = limiting;
}

void add_sweep(JobUsage& usage, const Meter& meter) {
  const PerStage<StageUsage>& parts = meter.stages();
  const Stage busiest =
      std::ranges::max(kStages, {}, [&](Stage stage) { return parts[stage].busy_seconds; });
  const double slowest = parts[busiest].busy_seconds;
  double serial = 0;
  for (const Stage stage : kStages) {
    const StageUsage& part = parts[stage];
    StageUsage& total = usage.stages[stage];
    total.bytes += part.bytes;
    total.busy_seconds += part.busy_seconds;
    total.overlapped_seconds += part.overlapped_seconds;
    total.starved_seconds += part.starved_seconds;
    total.blocked_seconds += part.blocked_seconds;
    serial += part.busy_seconds;
    // A stage with time to spare limits nothing: its piles are only another's bursts.
    constexpr double kNearlyAsBusy = 0.8;
    const Stage blamed = part.busy_seconds >= kNearlyAsBusy * slowest ? stage : busiest;
    usage.stages[blamed].limiting_seconds += part.limiting_seconds;
  }
  usage.timeline.add(meter.timeline());
  usage.span_seconds += meter.span_seconds();
  usage.hidden_seconds += serial - meter.span_seconds();
  usage.hideable_seconds += serial - slowest;
}

}  // namespace headrace

// What a run says of itself, for the report and the metrics.

#include <algorithm>

#include "core/pipeline/run.hpp"

namespace headrace {

PerStage<Activity> Run::activities() const {
  const auto idle = [](bool has_input, bool has_more) {
    if (has_input) return Activity::blocked;
    return has_more ? Activity::starved : Activity::finished;
  };
  const bool loaded =
      !computes_.empty() && computes_.front().turn.after[kLoads] <= loads_.completed();
  const bool will_store = !computes_.empty() || stores_.next_turn() != nullptr;
  PerStage<Activity> activities{
      idle(loads_.next_turn() != nullptr, false), idle(!loads_.halfway.empty(), !loads_.empty()),
      idle(loaded, !computes_.empty()), idle(is_ready(stores_.next_turn()), will_store),
      idle(!stores_.halfway.empty(), will_store || !stores_.empty())};
  for (const Stage stage : kStages) {
    if (share_.in_flight()[stage] > 0) activities[stage] = Activity::working;
  }
  return activities;
}

// Busy time cannot tell: a stage of many threads is busy while one of them is. Work piles up in
// front of the stage that limits the rest, so this looks for the last such pile.
std::optional<Stage> Run::limiting_stage() const {
  const PerStage<Index>& in_flight = share_.in_flight();
  if (sum(in_flight) == 0) return std::nullopt;
  const Index loading = in_flight[kRead] + in_flight[kH2D];
  const Index storing = in_flight[kD2H] + in_flight[kWrite];
  if (storing > 0 && (is_ready(stores_.next_turn()) || storing == sum(in_flight))) {
    return in_flight[kWrite] + std::ssize(stores_.halfway) >= in_flight[kD2H] ? kWrite : kD2H;
  }
  if (in_flight[kCompute] > 1 || loading == 0) return kCompute;
  return in_flight[kRead] >= std::min(in_flight[kH2D], route_->staging().threads) ? kRead : kH2D;
}

PerStage<Activity> Run::observe(double time) {
  const PerStage<Activity> current = activities();
  meter_.observe(time, current, limiting_stage());
  return current;
}

void Run::report(JobUsage& usage) const {
  add_sweep(usage, meter_);
  route_->report(usage);
  usage.tiles += sum(computed_);
  usage.peak_device_bytes = std::max(usage.peak_device_bytes, bound_->sweep->estimate.device_bytes);
  usage.peak_host_bytes = std::max(usage.peak_host_bytes, peak_host_bytes_);
}

}  // namespace headrace

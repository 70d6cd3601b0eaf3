#include "core/pipeline/share.hpp"

#include <algorithm>

namespace headrace {

Share::Share(Whole& whole, Priority priority, bool is_small)
    : whole_(&whole),
      place_(whole.shares.insert(whole.shares.end(), this)),
      priority_(priority),
      is_small_(is_small),
      tags_(whole.clock) {
  // Newcomers then go by priority, and an endless run of them still moves the clock.
  constexpr double kEntrySeconds = 1e-3;
  for (double& tag : tags_) tag += kEntrySeconds / weight_of(priority);
}

Share::~Share() { whole_->shares.erase(place_); }

bool Share::is_ahead_in_kernels() const {
  return !is_small_ && tags_[kCompute] > whole_->clock[kCompute] &&
         std::ranges::any_of(whole_->shares, [this](const Share* other) {
           return is_crowded_by(*other, kCompute) && other->tags_[kCompute] < tags_[kCompute];
         });
}

Urgency Share::urgency(Stage stage, double seconds) const {
  if (priority_ == Priority::low || (!is_small_ && stage != kCompute)) return Urgency::ordinary;
  const double finish = start(stage) + (seconds / weight_of(priority_));
  const bool passes = std::ranges::any_of(whole_->shares, [&](const Share* other) {
    return is_crowded_by(*other, stage) && (is_small_ || finish < other->tags_[stage]);
  });
  if (!passes) return Urgency::ordinary;
  return is_small_ ? Urgency::highest : Urgency::raised;
}

void Share::issue(Stage stage, double expected_seconds) {
  whole_->clock[stage] = start(stage);
  tags_[stage] = whole_->clock[stage] + (expected_seconds / weight_of(priority_));
  ++in_flight_[stage];
  ++whole_->in_flight[stage];
}

void Share::complete(Stage stage, double unexpected_seconds) {
  tags_[stage] += unexpected_seconds / weight_of(priority_);
  --in_flight_[stage];
  --whole_->in_flight[stage];
}

double Share::start(Stage stage) const { return std::max(tags_[stage], whole_->clock[stage]); }

bool Share::is_crowded_by(const Share& other, Stage stage) const {
  return &other != this && !other.is_small_ && other.in_flight_[stage] > 0;
}

}  // namespace headrace

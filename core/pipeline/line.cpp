#include "core/pipeline/line.hpp"

#include <algorithm>

#include "core/base/alignment.hpp"
#include "core/base/error.hpp"
#include "core/pipeline/share.hpp"

namespace headrace {
namespace {

/// The part of an arena that a sweep may use.
struct Window {
  bool may_start_anywhere;
  bool may_reach_the_end;

  [[nodiscard]] Lease lease(Arena& arena, Index bytes) const {
    const Index share = arena.size() / Limits::kShares;
    return arena.lease(bytes,
                       may_start_anywhere ? 0 : round_up(arena.size() - share, kBufferAlignment),
                       arena.size() - (may_reach_the_end ? 0 : share / 2));
  }
};

/// Settles for fewer blocks at once rather than wait.
bool lease_coding(const Coding& coding, Arena& arena, Window window, Admission& admission) {
  if (coding.least_bytes() == 0) return true;
  for (Index blocks = coding.blocks; blocks > 0; blocks /= 2) {
    admission.coding = window.lease(arena, blocks * coding.least_bytes());
    if (!admission.coding) continue;
    const Bytes all(admission.coding.get(), blocks * coding.least_bytes());
    admission.decoding = all.first(blocks * coding.load_bytes);
    admission.encoding = all.last(blocks * coding.store_bytes);
    return true;
  }
  return false;
}

}  // namespace

Line::Place::Place(Line& line, const Sweep& sweep, Priority priority, double time, double debt,
                   std::function<void()> wake)
    : line_(&line),
      sweep_(&sweep),
      coding_(sweep, line.resources_->staging),
      priority_(priority),
      came_(time),
      wake_(std::move(wake)),
      entry_(line.waiting_.emplace(line.due(priority, time, debt), this)) {
  line.admit();
}

Line::Place::~Place() {
  if (!is_decided_) line_->waiting_.erase(entry_);
}

Admission Line::Place::take() {
  if (admission_.fault) return std::move(admission_);
  if (!admission_.tiles) {
    throw Error(ErrorKind::budget, "this job's tiles need {}, which --device-memory does not leave",
                size_flag(sweep_->estimate.device_bytes));
  }
  throw Error(ErrorKind::budget,
              "this job's chunks need {} of --host-memory, which the buffers of pipes have taken",
              size_flag(coding_.least_bytes()));
}

void Line::admit() {
  for (auto entry = waiting_.begin(); entry != waiting_.end();) {
    Place& place = *entry->second;
    place.is_decided_ = decide(place, entry == waiting_.begin());
    entry = place.is_decided_ ? waiting_.erase(entry) : std::next(entry);
    if (place.is_decided_) place.wake_();
  }
}

// Repaying debts by weight gives sweeps that take turns at the memory their shares of time.
double Line::due(Priority priority, double time, double debt) const {
  const double times = (weight_of(Priority::high) / weight_of(priority)) - 1;
  return time + (times * std::max(debt, stays_.least));
}

bool Line::decide(Place& place, bool is_first) const {
  Resources& resources = *resources_;
  const bool is_alone = is_first && resources.faults.used() == 0;
  const Window window{is_first, !resources.staging.shared || is_small(*place.sweep_)};
  Admission admission{window.lease(resources.tiles, place.sweep_->estimate.device_bytes)};
  if (admission.tiles && lease_coding(place.coding_, resources.coding, window, admission)) {
    admission.fault = resources.faults.lease(sizeof(const char*));
  }
  // With nothing running, only what is lent is in the way, and that may never come back.
  if (!admission.fault && !is_alone) return false;
  place.admission_ = std::move(admission);
  return true;
}

double Line::debt_of(double since, double time) const {
  double earliest = time;
  for (const auto& [when, place] : waiting_) earliest = std::min(earliest, place->came_);
  return time - std::max(earliest, since);
}

bool Line::outstays(Priority priority, double since, double time) const {
  // Those that it would stand in front of again gain nothing by its leaving.
  const auto behind = waiting_.upper_bound(due(priority, time, debt_of(since, time)));
  return std::any_of(waiting_.begin(), behind, [&](const auto& entry) {
    return time - since >= (entry.second->priority_ > priority ? stays_.least : stays_.fair);
  });
}

}  // namespace headrace

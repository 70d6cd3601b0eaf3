#pragma once

#include <list>

#include "core/device/device.hpp"
#include "core/pipeline/priority.hpp"
#include "core/pipeline/usage.hpp"
#include "core/plan/plan.hpp"

namespace headrace {

/// Each priority gets four times as much as the one below it.
constexpr double weight_of(Priority priority) { return 1 << (2 * static_cast<int>(priority)); }

/// A small sweep is over so soon that it costs others nothing to let it pass.
inline bool is_small(const Sweep& sweep) {
  constexpr double kMostSeconds = 0.005;
  return sweep.estimate.seconds <= kMostSeconds;
}

/// One run's part of each stage, by start-time fair queuing. A stage has a virtual clock, and a run
/// has a tag on it, which each of its operations moves on by its seconds over the run's weight.
/// The earliest tag goes first. Nobody starves, since all that is issued moves the clock towards
/// those who wait. The caller locks.
class Share {
 public:
  /// What the runs on a device have in common.
  struct Whole {
    std::list<const Share*> shares;
    PerStage<double> clock{};
    PerStage<Index> in_flight{};
  };

  Share(Whole& whole, Priority priority, bool is_small);
  Share(const Share&) = delete;
  Share& operator=(const Share&) = delete;
  ~Share();

  [[nodiscard]] bool is_small() const { return is_small_; }
  [[nodiscard]] const PerStage<Index>& in_flight() const { return in_flight_; }

  /// The lowest is asked first.
  [[nodiscard]] double rank(Stage stage) const { return tags_[stage]; }
  /// A device runs whatever it is given, so a run that is ahead must let others' kernels end.
  [[nodiscard]] bool is_ahead_in_kernels() const;
  /// Above the ordinary if an operation this long should pass what others have queued.
  [[nodiscard]] Urgency urgency(Stage stage, double seconds) const;

  void issue(Stage stage, double expected_seconds);
  void complete(Stage stage, double unexpected_seconds);

 private:
  [[nodiscard]] double start(Stage stage) const;
  /// Whether the other is large, and has something queued in that stage.
  [[nodiscard]] bool is_crowded_by(const Share& other, Stage stage) const;

  Whole* whole_;
  std::list<const Share*>::iterator place_;
  Priority priority_;
  bool is_small_;
  PerStage<double> tags_;
  PerStage<Index> in_flight_{};
};

}  // namespace headrace

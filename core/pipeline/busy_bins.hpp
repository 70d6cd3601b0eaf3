#pragma once

#include <vector>

#include "core/base/units.hpp"
#include "core/pipeline/stage.hpp"

namespace headrace {

/// When the stages were busy, as seconds in each of a bounded number of equal bins. The bins double
/// in width as time goes on. Their edges are multiples of that width on the steady clock, so two
/// sets of bins add up exactly.
class BusyBins {
 public:
  static constexpr Index kMostBins = 512;

  /// Counts the time from `begin` to `end` for each stage that has operations `running`.
  void add(double begin, double end, const PerStage<int>& running);
  void add(const BusyBins& other);
  /// Widens the bins until there are no more than `count`, which is at least 2.
  void limit_to(Index count);

  [[nodiscard]] double start() const { return static_cast<double>(first_) * width_; }
  [[nodiscard]] double width() const { return width_; }
  [[nodiscard]] const std::vector<PerStage<double>>& bins() const { return bins_; }

 private:
  [[nodiscard]] Index number_at(double time) const { return static_cast<Index>(time / width_); }
  /// Makes the bins reach from one time to the other.
  void cover(double begin, double end);
  void widen();

  double width_ = 1.0 / (1 << 14);
  Index first_ = 0;  // the number of the first bin, counted from the clock's zero
  std::vector<PerStage<double>> bins_;
};

}  // namespace headrace

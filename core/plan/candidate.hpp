#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/plan/plan.hpp"

namespace headrace {

/// A tiling that was tried, and the measures by which it compares with others.
struct Candidate {
  static constexpr double kLongestKernel = 0.05;  // so that jobs take turns, and cancel promptly
  static constexpr double kLongestSharedKernel = 0.25;  // a cancel waits for up to three
  static constexpr double kSeekSeconds = 1e-6;
  static constexpr double kLargestHaloShare = 0.24;

  Tiling tiling;
  Estimate estimate;

  [[nodiscard]] double seconds() const {
    // Mild, since short kernels are not worth reading much again.
    const double overrun =
        is_too_thin() ? 1 : std::max(1.0, estimate.kernel_seconds / kLongestKernel);
    return (estimate.seconds + (estimate.seeks * kSeekSeconds)) * std::sqrt(std::sqrt(overrun));
  }
  [[nodiscard]] double bytes() const {
    return 1 + estimate.read_bytes + estimate.surplus_bytes + estimate.written_bytes;
  }
  /// The estimate takes files to be cached, and a disk is far slower, so bytes count for more than
  /// time.
  [[nodiscard]] double cost() const { return seconds() * bytes() * bytes(); }
  [[nodiscard]] bool is_too_thin() const {
    return estimate.halo_bytes > kLargestHaloShare * (estimate.read_bytes - estimate.halo_bytes);
  }
  [[nodiscard]] bool holds_up_others(const Limits& limits) const {
    return limits.shared && estimate.kernel_seconds > kLongestSharedKernel;
  }
  /// Lower is better.
  [[nodiscard]] std::pair<bool, double> rank() const { return {is_too_thin(), cost()}; }
};

}  // namespace headrace

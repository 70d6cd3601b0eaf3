#pragma once

#include "kernels/knn/neighbour.cuh"

namespace headrace::knn {

/// Turns a query's k-th best into the threshold that the sieve applies to rows.
struct Gate {
  double least_cost;  // that any row could have; NaN if all have NaN
  double offset;      // NaN lets every row pass
  double slope;
  double tolerance;

  /// For rows from `first_index` on.
  template <class T>
  [[nodiscard]] HEADRACE_INLINE T threshold(const Neighbour& kth, Index first_index) const {
    constexpr double kFar = Integer<T> ? 0x1p30 : 1e30;
    // Without this, a zero query would tie with every row of the base, and score them all.
    if (precedes(kth, {merit_of(least_cost), first_index})) return static_cast<T>(kFar);
    const double exact = offset - (slope * cost_of(kth));
    if (scalar::isnan(exact)) return static_cast<T>(Integer<T> ? -kFar : -scalar::infinity());
    const double capped = ::fmin(exact, kFar);
    return static_cast<T>(Integer<T> ? ::floor(capped) : capped - (tolerance * ::fabs(capped)));
  }
};

}  // namespace headrace::knn

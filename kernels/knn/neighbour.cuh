#pragma once

// What makes one row of the base nearer to a query than another, for both back ends.

#include "kernels/scalar/cast.cuh"

namespace headrace::knn {

enum class Metric : UInt8 { l2, ip, cosine };

/// An entry in a query's list, which is sorted best first. Zeros make an empty entry.
struct alignas(16) Neighbour {
  UInt64 merit;
  Int64 index;
};

HEADRACE_INLINE bool precedes(const Neighbour& a, const Neighbour& b) {
  return a.merit > b.merit || (a.merit == b.merit && a.index < b.index);
}

/// The bits that differ between a cost that is not negative and its merit.
inline constexpr UInt64 kMagnitudeBits = ~0UL >> 1U;

HEADRACE_INLINE UInt64 flip_unless_negative(UInt64 bits) {
  return bits > kMagnitudeBits ? bits : bits ^ kMagnitudeBits;
}

/// Greater for a lower cost. NaN is worse than any number, and better than an empty entry.
HEADRACE_INLINE UInt64 merit_of(double cost) {
  return scalar::isnan(cost) ? 1 : flip_unless_negative(scalar::bit_cast<UInt64>(cost + 0.0));
}

/// NaN for an empty entry.
HEADRACE_INLINE double cost_of(const Neighbour& neighbour) {
  return scalar::bit_cast<double>(flip_unless_negative(neighbour.merit));
}

/// The sums over the elements of a query and a row from which their cost follows.
template <Metric kMetric, class Sum = double>
struct Tally {
  Sum pair{};
  Sum query{};
  Sum row{};

  HEADRACE_INLINE void add(Sum q, Sum r) {
    pair += kMetric == Metric::l2 ? (q - r) * (q - r) : q * r;
    if constexpr (kMetric == Metric::cosine) {
      query += q * q;
      row += r * r;
    }
  }

  template <class Other>
  HEADRACE_INLINE void add(const Tally<kMetric, Other>& other) {
    pair += other.pair;
    query += other.query;
    row += other.row;
  }

  /// Lower is better, so an inner product is negated.
  [[nodiscard]] HEADRACE_INLINE double cost() const {
    if constexpr (kMetric == Metric::l2) return pair;
    if constexpr (kMetric == Metric::ip) return -pair;
    const double cosine = similarity();
    return ::fabs(cosine) > 1 ? 1 - ::copysign(1.0, cosine) : 1 - cosine;
  }

 private:
  /// From one quotient of squares, so that equal vectors give 1 and parallel integer vectors tie.
  [[nodiscard]] HEADRACE_INLINE double similarity() const {
    if (query == 0 || row == 0) return pair * 0;
    const double squares = query * row;
    if (squares > 1e-250 && squares < 1e250) return ::copysign(::sqrt(pair * pair / squares), pair);
    return pair / (::sqrt(query) * ::sqrt(row));
  }
};

}  // namespace headrace::knn

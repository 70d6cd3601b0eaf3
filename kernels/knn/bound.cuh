#pragma once

// Rules out most pairs of a query and a row from a rough matrix product, for both back ends.
//
// Each vector has a sketch: the vector, perhaps normalised, less a centre, times a scale, and then
// rounded. A pair can be as good as the query's k-th best only if
//
//     query's sketch . row's sketch + row's bias - query's threshold >= 0,
//
// where the bias and the threshold allow for every rounding on the way. The centre and the scale
// decide only how many other pairs pass too, so they never change a result.

#include "kernels/knn/gate.cuh"

namespace headrace::knn {

/// The rows from which the centre and the scale are taken, as medians, which outliers leave alone.
inline constexpr int kSamples = 32;

/// What a vector is multiplied by to have length 1; or 0, if its length is 0 or extreme.
HEADRACE_INLINE double normaliser(double squared_length) {
  return squared_length > 1e-100 && squared_length < 1e100 ? 1 / ::sqrt(squared_length) : 0;
}

/// A sampled element. No centre is so far out that a cost could overflow while sketches do not.
HEADRACE_INLINE double tamed(double element) { return ::fabs(element) < 1e50 ? element : 0; }

/// Puts a typical row's largest element in the middle of float16's range. No scale is so large that
/// sketches could tell apart what underflows in a cost.
HEADRACE_INLINE double scale_for(float typical_reach) {
  const bool is_usable = typical_reach > 0 && scalar::isfinite(typical_reach);
  return is_usable ? ::ldexp(1.0, 3 - ::ilogbf(typical_reach)) : 1;
}

inline constexpr double kLongestSketch = 60'000;

/// Keeps products finite. A vector whose sketch is too long passes whatever they are.
HEADRACE_INLINE float storable(double element) {
  const auto rounded = static_cast<float>(element);
  return ::fabsf(rounded) <= static_cast<float>(kLongestSketch) ? rounded : 0;
}

/// Over the elements of a sketch before rounding. The last two matter only if it is uncentred.
struct SketchSums {
  double squares = 0;
  double along_centre = 0;
  double centre_squares = 0;
};

/// Makes the sketch of one vector, an element at a time, and then its bias or its gate.
template <Metric kMetric, bool kIsQuery>
class Sketcher {
 public:
  /// Moving a query would reorder its inner products, while scaling it does not.
  static constexpr bool kIsUncentred = kMetric == Metric::ip && kIsQuery;
  static constexpr bool kNormalises = kMetric == Metric::cosine || kIsUncentred;

  /// The vector's squared length matters only if kNormalises.
  HEADRACE_INLINE Sketcher(double scale, double squared_length)
      : scale_(scale),
        factor_(kNormalises ? normaliser(squared_length) : 1),
        is_zero_(kNormalises && squared_length == 0),
        holds_nan_(scalar::isnan(squared_length)) {}

  /// Before rounding.
  [[nodiscard]] HEADRACE_INLINE double element(double x, double centre) const {
    const double normalised = kNormalises ? x * factor_ : x;
    if constexpr (!kIsUncentred) return (normalised - centre) * scale_;
    // A length may be zero by underflow. Magnified, only zeros leave no sum of squares.
    return is_zero_ ? x * 1e200 : normalised;
  }

  /// `rounding` is the unit roundoff of the type in which sketches are stored.
  [[nodiscard]] HEADRACE_INLINE float bias(const SketchSums& sums, Index dimension,
                                           double rounding) const {
    // Its every cost is NaN, so it passes only while a list lacks k numbers.
    if (scalar::isnan(sums.squares)) return -1e30F;
    if (!fits(sums) || (factor_ == 0 && !is_zero_)) return static_cast<float>(scalar::infinity());
    const double slack = tolerance(dimension, rounding);
    if constexpr (kMetric == Metric::ip) return static_cast<float>(slack * ::sqrt(sums.squares));
    // A zero row counts as a unit vector at right angles to every query.
    const double squares = sums.squares + (is_zero_ ? scale_ * scale_ : 0);
    return static_cast<float>(-squares / 2 * (1 - slack));
  }

  [[nodiscard]] HEADRACE_INLINE Gate gate(const SketchSums& sums, Index dimension,
                                          double rounding) const {
    const double least = least_cost(sums);
    if (!fits(sums) || factor_ == 0) return {least, scalar::not_a_number(), 0, 0};
    const double slack = tolerance(dimension, rounding);
    const double underflow = static_cast<double>(dimension) * 0x1p-24;
    // Costs themselves are rounded, in proportion to the vectors before they were centred.
    const double cost_error = static_cast<double>(dimension) * 0x1p-46;
    if constexpr (kMetric == Metric::ip) {
      const double shift = sums.along_centre + (cost_error * ::sqrt(sums.centre_squares));
      return {least, (-scale_ * shift) - underflow, scale_ * factor_, slack};
    }
    const double offset = (sums.squares / 2 * (1 - slack)) - underflow;
    const double area = scale_ * scale_;
    if constexpr (kMetric == Metric::l2) return {least, offset, area / 2, slack};
    return {least, offset - (area * cost_error), area, slack};
  }

 private:
  static HEADRACE_INLINE bool fits(const SketchSums& sums) {
    return sums.squares < kLongestSketch * kLongestSketch;
  }

  [[nodiscard]] HEADRACE_INLINE double least_cost(const SketchSums& sums) const {
    if (kNormalises ? holds_nan_ : scalar::isnan(sums.squares)) return scalar::not_a_number();
    if constexpr (kIsUncentred) return is_zero_ && sums.squares == 0 ? 0 : -scalar::infinity();
    return is_zero_ ? 1 : 0;
  }

  /// Relative to the product of two sketches' lengths, which is at most the mean of their squares.
  /// Both are rounded, and then each term may cost a float32 sum two ulps, as tensor cores
  /// truncate. That sum includes the bias and the threshold, so its error counts three times.
  static HEADRACE_INLINE double tolerance(Index dimension, double rounding) {
    return (2.25 * rounding) + (3 * static_cast<double>(dimension + 16) * 0x1p-22);
  }

  double scale_;
  double factor_;
  bool is_zero_;
  bool holds_nan_;
};

}  // namespace headrace::knn

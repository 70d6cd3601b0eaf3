#pragma once

#include "core/plan/plan.hpp"

namespace headrace {

/// The lengths that a sweep's tiles may have along each loop. They always hold whole chunks of the
/// outputs, so that each has one writer, and while they can, whole chunks of the largest input.
class Grain {
 public:
  explicit Grain(const Sweep& sweep);

  /// The length of one of about `parts` parts of `length`, which is a loop's extent or a result of
  /// this. It is `length` where that cannot be divided. Rounding it up a little, to a power of two
  /// up to `largest_unit`, keeps rows aligned.
  [[nodiscard]] Index part(Axis loop, Index length, Index parts, Index largest_unit = 1024) const;

 private:
  Shape required_;
  Shape preferred_;  // multiples of those, or whole loops
};

/// How many elements of a chunked array are decoded for each that the region's boxes hold.
double decoded_share(const Region& region, const Layout& layout, const Tiling& tiling);

}  // namespace headrace

#pragma once

#include "kernels/scalar/traits.cuh"

namespace headrace {

/// Sums floats exactly, and so in any order, as integers: the whole range of their bits is cut into
/// limbs, each with a 64-bit counter that has room for 2^39 terms.
struct Limbs {
  static constexpr int kBits = 24;
  static constexpr int kLowestExponent = -1074;  // of the lowest bit of limb 0

  int first = 0;   // the lowest that a dtype can reach
  int finite = 0;  // how many it can reach

  /// Two more count the infinities of each sign. NaN is both, since their sum is NaN.
  [[nodiscard]] HEADRACE_INLINE int count() const { return finite + 2; }

  /// Calls `add(limb, amount)` for each part of `x` that is not 0, with limbs counted from `first`.
  template <class Add>
  HEADRACE_INLINE void split(double x, const Add& add) const {
    constexpr int kFractionBits = 52;
    constexpr UInt64 kLeadingBit = UInt64{1} << kFractionBits;
    if (!scalar::isfinite(x)) {
      if (!(x < 0)) add(finite, 1);
      if (!(x > 0)) add(finite + 1, -1);
      return;
    }
    const auto bits = scalar::bit_cast<UInt64>(::fabs(x));
    const int lowest_bit = bits < kLeadingBit ? 0 : static_cast<int>(bits >> kFractionBits) - 1;
    UInt64 rest = bits - (static_cast<UInt64>(lowest_bit) << kFractionBits);
    int shift = lowest_bit % kBits;
    for (int limb = (lowest_bit / kBits) - first; rest != 0; ++limb) {
      const auto part = static_cast<Int32>((rest << shift) % (1U << kBits));
      if (part != 0) add(limb, x < 0 ? -part : part);
      rest >>= kBits - shift;
      shift = 0;
    }
  }
};

}  // namespace headrace

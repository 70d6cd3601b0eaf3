#pragma once

#include "kernels/common/types.cuh"

namespace headrace {

/// Divides numbers below 2^30, which is all that a tile holds, by a multiplication and a shift.
class TileDivisor {
 public:
  TileDivisor() = default;
  HEADRACE_INLINE explicit TileDivisor(UInt32 divisor) {
    while ((UInt64{1} << (shift_ - kBits)) < divisor) ++shift_;
    factor_ = static_cast<UInt32>(((UInt64{1} << shift_) + divisor - 1) / divisor);
  }

  [[nodiscard]] HEADRACE_INLINE UInt32 quotient(UInt32 x) const {
    return static_cast<UInt32>((UInt64{x} * factor_) >> shift_);
  }

 private:
  static constexpr UInt32 kBits = 30;

  UInt32 factor_ = 1U << kBits;
  UInt32 shift_ = kBits;
};

/// The lines of a dense tile of shape [outer, length, inner], numbered in C order.
struct TileLines {
  UInt32 count;
  UInt32 length;
  UInt32 inner;  // also the stride along a line
  TileDivisor by_inner;
  TileDivisor by_length;

  [[nodiscard]] HEADRACE_INLINE UInt32 offset(UInt32 line, UInt32 position) const {
    return line + (((by_inner.quotient(line) * (length - 1)) + position) * inner);
  }

  [[nodiscard]] HEADRACE_INLINE UInt32 line_at(UInt32 offset) const {
    const UInt32 row = by_inner.quotient(offset);
    return offset - ((row - by_length.quotient(row)) * inner);
  }
};

}  // namespace headrace

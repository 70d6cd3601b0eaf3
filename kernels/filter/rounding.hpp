#pragma once

#include <limits>

#include "core/array/dtype.hpp"
#include "kernels/common/types.cuh"

namespace headrace::linear {

template <class T>
concept ShortInteger = Integer<T> && sizeof(T) <= 2;

inline bool is_short_integer(DType dtype) { return is_integer(dtype) && size_of(dtype) <= 2; }

/// Rounds to nearest and saturates, and NaN becomes 0. It has no branch, so its loops vectorise.
template <ShortInteger To, Real From>
To round_to(From x) {
  constexpr From kLowest = std::numeric_limits<To>::min();
  constexpr From kHighest = std::numeric_limits<To>::max();
  constexpr From kShift = From{1.5} / std::numeric_limits<From>::epsilon();  // leaves no fraction
  From whole = (x + kShift) - kShift;
  whole = whole == whole ? whole : 0;  // NOLINT(misc-redundant-expression)
  whole = whole > kLowest ? whole : kLowest;
  whole = whole < kHighest ? whole : kHighest;
  return static_cast<To>(static_cast<Int32>(whole));
}

}  // namespace headrace::linear

#pragma once

#include "kernels/scalar/traits.cuh"

// The kernels compare keys: signed integers in the order of the values. Their order is total, with
// -0.0 below 0.0, so no result depends on the order of the comparisons, nor then on the tiling.
// Reversed keys turn a minimum into a maximum. A NaN has the top key either way.

namespace headrace::ranking {

template <unsigned long kBytes>
struct KeyOfSize {
  using Type = Int16;  // also for bytes, which neither a GPU nor SSE2 compares any faster
};
template <>
struct KeyOfSize<4> {
  using Type = Int32;
};
template <>
struct KeyOfSize<8> {
  using Type = Int64;
};
template <class T>
using KeyOf = typename KeyOfSize<sizeof(T)>::Type;

template <class Key>
inline constexpr Key kTop = static_cast<Key>(~0UL >> (65 - (8 * sizeof(Key))));
template <class Key>
inline constexpr Key kBottom = static_cast<Key>(~kTop<Key>);

template <class T>
inline constexpr Int64 kInfinityBits = 0x7FF0000000000000;
template <>
inline constexpr Int64 kInfinityBits<float> = 0x7F800000;
template <>
inline constexpr Int64 kInfinityBits<Half> = 0x7C00;
template <>
inline constexpr Int64 kInfinityBits<BFloat16> = 0x7F80;

template <class Key>
HEADRACE_INLINE Key lesser(Key a, Key b) {
  return a < b ? a : b;
}

template <class Key>
HEADRACE_INLINE Key greater(Key a, Key b) {
  return a < b ? b : a;
}

/// `key`, unless the greatest key of its window is a NaN's.
template <class Key>
HEADRACE_INLINE Key unless_nan(Key key, Key greatest) {
  return greatest == kTop<Key> ? greatest : key;
}

/// Between sign and magnitude, and two's complement less one below zero. It is its own inverse.
template <class Key>
HEADRACE_INLINE Key flip_negative(Key bits) {
  return static_cast<Key>(bits ^ ((bits >> ((8 * sizeof(Key)) - 1)) & kTop<Key>));
}

template <class T>
HEADRACE_INLINE KeyOf<T> key_of(T value, bool reversed) {
  using Key = KeyOf<T>;
  const auto turn = static_cast<Key>(-static_cast<int>(reversed));
  if constexpr (kSame<T, bool>) {
    // One of the two has the top key, at which a search for the greatest can stop.
    return static_cast<Key>((kTop<Key> - 1) | ((static_cast<Key>(value) ^ turn) & 1));
  } else if constexpr (Integer<T>) {
    return static_cast<Key>(static_cast<Key>(value) ^ (Unsigned<T> ? kBottom<Key> : 0) ^ turn);
  } else {
    const auto bits = scalar::bit_cast<Key>(value);
    const bool is_nan = static_cast<Key>(bits & kTop<Key>) > static_cast<Key>(kInfinityBits<T>);
    return static_cast<Key>(is_nan ? kTop<Key> : flip_negative(bits) ^ turn);
  }
}

template <class T>
HEADRACE_INLINE T value_of(KeyOf<T> key, bool reversed) {
  using Key = KeyOf<T>;
  key = static_cast<Key>(key ^ -static_cast<int>(reversed));
  if constexpr (kSame<T, bool>) {
    return (key & 1) != 0;
  } else if constexpr (Integer<T>) {
    return static_cast<T>(key ^ (Unsigned<T> ? kBottom<Key> : 0));
  } else {
    return scalar::bit_cast<T>(flip_negative(key));
  }
}

/// The key of a float64 plus `height`. A reversed key is that of the value negated, so with it the
/// height is subtracted, as an erosion needs.
HEADRACE_INLINE Int64 raised(Int64 key, double height) {
  return key_of(value_of<double>(key, false) + height, false);
}

}  // namespace headrace::ranking

#pragma once

// Device code that a printed network calls.

#include "kernels/rank/pad.cuh"

namespace headrace::ranking {

/// Two neighbours in a row, which devices from sm_90 on compare in one instruction.
enum class KeyPair : UInt32 {};

HEADRACE_INLINE Int16 low(KeyPair pair) { return static_cast<Int16>(pair); }
HEADRACE_INLINE Int16 high(KeyPair pair) { return static_cast<Int16>(UInt32(pair) >> 16U); }

#if __CUDA_ARCH__ >= 900
HEADRACE_INLINE KeyPair lesser(KeyPair a, KeyPair b) {
  UInt32 bits;
  asm("min.s16x2 %0, %1, %2;" : "=r"(bits) : "r"(UInt32(a)), "r"(UInt32(b)));
  return KeyPair{bits};
}

HEADRACE_INLINE KeyPair greater(KeyPair a, KeyPair b) {
  UInt32 bits;
  asm("max.s16x2 %0, %1, %2;" : "=r"(bits) : "r"(UInt32(a)), "r"(UInt32(b)));
  return KeyPair{bits};
}
#endif

HEADRACE_INLINE KeyPair unless_nan(KeyPair keys, KeyPair greatest) {
  return KeyPair{__byte_perm(unless_nan(low(keys), low(greatest)),
                             unless_nan(high(keys), high(greatest)), 0x5410)};
}

/// One thread's block of results. A Word is a key or a KeyPair, and spans the block's row.
template <class T, class Word, int kDimensions>
class Block {
 public:
  struct Point {
    UInt32 along[kDimensions];
  };

  HEADRACE_INLINE explicit Block(const Frame& frame)
      : frame_(frame), place_(frame.place_of(thread_number(), kDimensions)) {}

  [[nodiscard]] HEADRACE_INLINE Word load(const Point& point) const {
    UInt32 row = place_.key;
#pragma unroll
    for (int i = 0; i < kRow; ++i) row += point.along[i] * frame_.axes[i].key_stride;
    const KeyOf<T>* keys = static_cast<const KeyOf<T>*>(frame_.keys) + row;
    const UInt32 column = point.along[kRow];
    if constexpr (kSame<Word, KeyPair>) {
      const UInt32* pairs = reinterpret_cast<const UInt32*>(keys) + (column / 2);
      return KeyPair{column % 2 == 0 ? pairs[0] : __byte_perm(pairs[0], pairs[1], 0x5432)};
    } else {
      return keys[column];
    }
  }

  HEADRACE_INLINE void store(const Point& point, Word word) const {
    UInt32 offset = place_.result;
    bool exists = true;
#pragma unroll
    for (int i = 0; i < kRow; ++i) {
      offset += point.along[i] * frame_.axes[i].result_stride;
      exists = exists && (point.along[i] == 0 || point.along[i] < place_.left[i]);
    }
    T* to = static_cast<T*>(frame_.result) + offset;
    if constexpr (kSame<Word, KeyPair>) {
      struct alignas(2 * sizeof(T)) Both {
        T low;
        T high;
      };
      const Both both{value_of<T>(low(word), frame_.reversed),
                      value_of<T>(high(word), frame_.reversed)};
      const bool rows_are_even = frame_.axes[kRow].results % 2 == 0;
      if (exists && rows_are_even) *reinterpret_cast<Both*>(to) = both;
      if (exists && !rows_are_even) to[0] = both.low;
      if (exists && !rows_are_even && place_.left[kRow] > 1) to[1] = both.high;
    } else {
      if (exists) *to = value_of<T>(word, frame_.reversed);
    }
  }

 private:
  static constexpr int kRow = kDimensions - 1;

  const Frame& frame_;
  Place place_;
};

}  // namespace headrace::ranking

#pragma once

// Device code that turns a tile into keys, and spreads them.

#include "kernels/rank/frame.cuh"

namespace headrace::ranking {

HEADRACE_INLINE UInt32 thread_number() { return (blockIdx.x * blockDim.x) + threadIdx.x; }

/// A thread for each group of keys.
template <class T, int kDimensions>
HEADRACE_INLINE void pad(const Frame& frame) {
  using Keys = Group<KeyOf<T>>;
  const UInt32 at = thread_number() * Keys::kSize;
  if (at >= frame.key_count) return;
  const FrameAxis& axis = frame.axes[kDimensions - 1];
  const UInt32 row = frame.source_of_row(at / axis.keys, kDimensions);
  const UInt32 column = at % axis.keys;
  Keys& to = static_cast<Keys*>(frame.keys)[thread_number()];

  // Every element is asked for before any border is worked out, so a warp waits for memory once.
  const T* from = static_cast<const T*>(frame.input) + row + (axis.first - axis.held + column);
  const auto is_direct = [&](UInt32 i) {
    return row != kAbsent && column + i >= axis.direct_begin && column + i < axis.direct_end;
  };
  T values[Keys::kSize]{};
#pragma unroll
  for (UInt32 i = 0; i < Keys::kSize; ++i) {
    if (is_direct(i)) values[i] = from[i];
  }
  Keys group;
#pragma unroll
  for (UInt32 i = 0; i < Keys::kSize; ++i) group.keys[i] = key_of(values[i], frame.reversed);
  to = group;

  if (is_direct(0) && is_direct(Keys::kSize - 1)) return;
#pragma unroll 1
  for (UInt32 i = 0; i < Keys::kSize && column + i < axis.needed; ++i) {
    if (!is_direct(i)) to.keys[i] = frame.key_at<T>(row, axis.source(column + i));
  }
}

/// A thread for each group of keys.
template <class Key>
HEADRACE_INLINE void spread(const Spread& pass) {
  using Keys = Group<Key>;
  const UInt32 at = thread_number() * Keys::kSize;
  if (at >= pass.to_count) return;
  const auto* from = static_cast<const Key*>(pass.from);
  const auto group_at = [&](UInt32 offset) {
    if (offset % Keys::kSize == 0) return *reinterpret_cast<const Keys*>(from + at + offset);
    Keys group;
#pragma unroll
    for (UInt32 i = 0; i < Keys::kSize; ++i) {
      group.keys[i] = from[lesser(at + offset + i, pass.from_count - 1)];
    }
    return group;
  };
  const Keys groups[] = {group_at(0), group_at(pass.offsets[0]), group_at(pass.offsets[1]),
                         group_at(pass.offsets[2])};
  Keys greatest;
#pragma unroll
  for (UInt32 i = 0; i < Keys::kSize; ++i) {
    greatest.keys[i] = greater(greater(groups[0].keys[i], groups[1].keys[i]),
                               greater(groups[2].keys[i], groups[3].keys[i]));
  }
  static_cast<Keys*>(pass.to)[thread_number()] = greatest;
}

}  // namespace headrace::ranking

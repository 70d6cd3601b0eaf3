#pragma once

// What every kernel over a chain shares: wide loads, the chain's arguments, and its loops.

#include "kernels/common/types.cuh"

namespace headrace {

template <class T, int kWidth>
struct alignas(sizeof(T) * kWidth < 16 ? sizeof(T) * kWidth : 16) Pack {
  T lanes[kWidth];
};

template <class Packed>
HEADRACE_INLINE bool is_aligned_for(const void* address) {
  return reinterpret_cast<UInt64>(address) % alignof(Packed) == 0;
}

/// Lanes past `count` repeat the last element, so that they cannot fail a requirement.
template <class T, int kWidth>
HEADRACE_INLINE Pack<T, kWidth> load_pack(const void* data, Index offset, Index stride, int count) {
  using Packed = Pack<T, kWidth>;
  const T* first = static_cast<const T*>(data) + offset;
  if (stride == 1 && count == kWidth && is_aligned_for<Packed>(first)) {
    return *reinterpret_cast<const Packed*>(first);
  }
  Packed pack;
#pragma unroll
  for (int lane = 0; lane < kWidth; ++lane) pack.lanes[lane] = first[min(lane, count - 1) * stride];
  return pack;
}

template <class T, int kWidth>
HEADRACE_INLINE void store_pack(T* first, Index stride, const Pack<T, kWidth>& pack, int count) {
  using Packed = Pack<T, kWidth>;
  if (stride == 1 && count == kWidth && is_aligned_for<Packed>(first)) {
    *reinterpret_cast<Packed*>(first) = pack;
    return;
  }
#pragma unroll
  for (int lane = 0; lane < kWidth; ++lane) {
    if (lane < count) first[lane * stride] = pack.lanes[lane];
  }
}

// EmittedChain::append_arguments lays out the two structs below, member by member.

template <class Chain>
struct ChainData {
  Pack<UInt64, 2> constants[Chain::kConstants + 1];
  const void* operands[Chain::kOperands + 1];
  const char** fault;

  template <class T>
  HEADRACE_INLINE T constant(int slot) const {
    T value;
    memcpy(&value, &constants[slot], sizeof(T));
    return value;
  }

  template <class T>
  HEADRACE_INLINE T require(T value, bool holds, int reason_slot) const {
    if (!holds) *fault = constant<const char*>(reason_slot);
    return value;
  }
};

/// A Nest (nest.hpp) over a chain's operands and `kOthers` more arrays. A tile has under 2^31
/// elements, which keeps the divisions to 32 bits.
template <class Chain, int kOthers>
struct ChainWalk {
  static constexpr int kArrays = Chain::kOperands + kOthers;
  static constexpr int kMaxRank = 8;

  struct Offsets {
    Index of[kArrays];
  };

  ChainData<Chain> data;
  Index row_strides[kArrays];
  Index strides[kMaxRank][kArrays];
  unsigned extents[kMaxRank];
  int kept_rank;
  int rank;
  unsigned kept_items;
  unsigned folded_items;
  unsigned row_extent;
  bool row_is_folded;

  HEADRACE_INLINE unsigned locate_kept(unsigned item, Offsets& offsets) const {
    return locate(0, kept_rank, item, offsets);
  }
  HEADRACE_INLINE unsigned locate_folded(unsigned item, Offsets& offsets) const {
    return locate(kept_rank, rank, item, offsets);
  }
  HEADRACE_INLINE int pack_size(unsigned pack) const {
    return min(row_extent - (pack * Chain::kWidth), static_cast<unsigned>(Chain::kWidth));
  }
  HEADRACE_INLINE auto load(const Offsets& offsets, int count) const {
    return Chain::load(data, offsets.of, row_strides, count);
  }
  HEADRACE_INLINE auto values(const Offsets& offsets, int count) const {
    return Chain::pack(data, load(offsets, count));
  }

 private:
  HEADRACE_INLINE unsigned locate(int first, int end, unsigned item, Offsets& offsets) const {
    unsigned innermost = 0;
#pragma unroll 1
    for (int loop = end - 1; loop >= first; --loop) {
      unsigned index = item;
      if (loop > first) {
        item /= extents[loop];
        index -= item * extents[loop];
      }
      if (loop == end - 1) innermost = index;
#pragma unroll
      for (int array = 0; array < kArrays; ++array)
        offsets.of[array] += index * strides[loop][array];
    }
    return innermost;
  }
};

}  // namespace headrace

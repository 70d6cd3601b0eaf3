#pragma once

// Follows `using Bits = ...` and `kGivesPositions`. Sorts short lines by a bitonic network.
//
// A block holds several lines in shared memory, one after another. In each round a thread takes
// into registers the items whose indices differ in a few neighbouring bits, and does all the
// network's steps that pair those.

#include "kernels/sort/network_shape.cuh"

namespace headrace {

inline constexpr NetworkShape kShape = NetworkShape::of(sizeof(Bits), kGivesPositions);
inline constexpr UInt32 kHeldBits = kShape.held_bits;
inline constexpr UInt32 kHeld = 1U << kHeldBits;

HEADRACE_INLINE UInt32 slot_of(UInt32 index) {
  return NetworkShape::of(sizeof(Bits), kGivesPositions).slot(index);
}

/// The key above the position, which so breaks ties.
template <class Word>
struct PackedItem {
  static constexpr UInt32 kPositionBits = kGivesPositions ? 4 * sizeof(Word) : 0;

  Word word;

  static HEADRACE_INLINE PackedItem of(Bits key, UInt32 position) {
    return {(Word{key} << kPositionBits) | (kGivesPositions ? position : 0)};
  }
  HEADRACE_INLINE Bits key() const { return word >> kPositionBits; }
  HEADRACE_INLINE UInt32 position() const { return word & ((Word{1} << kPositionBits) - 1); }
  HEADRACE_INLINE void order_with(PackedItem& later) {
    const Word least = min(word, later.word);
    later.word = max(word, later.word);
    word = least;
  }
};

struct alignas(16) WideItem {
  UInt64 word;
  UInt32 place;

  static HEADRACE_INLINE WideItem of(UInt64 key, UInt32 position) { return {key, position}; }
  HEADRACE_INLINE UInt64 key() const { return word; }
  HEADRACE_INLINE UInt32 position() const { return place; }
  HEADRACE_INLINE void order_with(WideItem& later) {
    const WideItem first = *this;
    const bool swaps = later.word < word || (later.word == word && later.place < place);
    *this = {swaps ? later.word : word, swaps ? later.place : place};
    later = {swaps ? first.word : later.word, swaps ? first.place : later.place};
  }
};

template <UInt32 kBytes>
struct ItemOfSize {
  using Type = WideItem;
};
template <>
struct ItemOfSize<4> {
  using Type = PackedItem<UInt32>;
};
template <>
struct ItemOfSize<8> {
  using Type = PackedItem<UInt64>;
};
using Item = ItemOfSize<kShape.item_bytes>::Type;

/// One step: orders each pair of items whose indices differ in just the bits of `mask`.
HEADRACE_INLINE void order_pairs(Item (&items)[kHeld], UInt32 mask) {
#pragma unroll
  for (UInt32 i = 0; i < kHeld; ++i) {
    if (i < (i ^ mask)) items[i].order_with(items[i ^ mask]);
  }
}

/// Calls `visit(i, item)` for the thread's items, whose indices differ in the bits from `low` up.
/// With `mirrored`, the later half has its lower bits inverted, as the first step of a merge needs.
template <class Visit>
HEADRACE_INLINE void visit_held(Item* block, UInt32 low, bool mirrored, const Visit& visit) {
  const UInt32 lower = (1U << low) - 1;
  const UInt32 first = ((threadIdx.x & ~lower) << kHeldBits) | (threadIdx.x & lower);
  Item* earlier = block + slot_of(first);
  Item* later = block + slot_of(mirrored ? first ^ lower : first);
  // A copy for each `low`, so that the offsets are constants and take no registers.
#pragma unroll
  for (UInt32 fixed = 0; fixed <= NetworkShape::kThreadBits; ++fixed) {
    if (fixed != low) continue;
#pragma unroll
    for (UInt32 i = 0; i < kHeld; ++i) {
      visit(i, (i < kHeld / 2 ? earlier : later)[slot_of(i << fixed)]);
    }
  }
}

template <class Steps>
HEADRACE_INLINE void do_round(Item* block, UInt32 low, bool mirrored, const Steps& steps) {
  Item items[kHeld] = {};
  visit_held(block, low, mirrored, [&](UInt32 i, Item& item) { items[i] = item; });
  steps(items);
  visit_held(block, low, mirrored, [&](UInt32 i, Item& item) { item = items[i]; });
  __syncthreads();
}

/// The steps that pair items across each of the lowest `bits` bits, of which the first may mirror.
HEADRACE_INLINE void merge_steps(Item (&items)[kHeld], UInt32 bits, bool mirrored) {
  if (mirrored) order_pairs(items, (1U << bits) - 1);
#pragma unroll
  for (int bit = kHeldBits - 1; bit >= 0; --bit) {
    if (bit + (mirrored ? 1 : 0) < bits) order_pairs(items, 1U << bit);
  }
}

HEADRACE_INLINE void sort_block(Item* block, UInt32 length_bits) {
  do_round(block, 0, false, [&](Item(&items)[kHeld]) {
#pragma unroll
    for (UInt32 level = 1; level <= kHeldBits; ++level) {
      if (level <= length_bits) merge_steps(items, level, true);
    }
  });
  for (UInt32 level = kHeldBits + 1; level <= length_bits; ++level) {
    do_round(block, level - kHeldBits, true,
             [&](Item(&items)[kHeld]) { merge_steps(items, kHeldBits, true); });
    for (int left = level - kHeldBits; left > 0; left -= kHeldBits) {
      do_round(block, max(left - static_cast<int>(kHeldBits), 0), false,
               [&](Item(&items)[kHeld]) { merge_steps(items, left, false); });
    }
  }
}

/// Calls `visit(item, position, offset in the tile, whether it is there or only padding)` for the
/// block's items, so that neighbouring threads meet neighbours in the tile.
template <class Visit>
HEADRACE_INLINE void visit_items(Item* block, const NetworkTile& tile, const Visit& visit) {
  const UInt32 line_bits = NetworkShape::kThreadBits + kHeldBits - tile.length_bits;
  const bool along_lines = tile.lines.inner == 1;
#pragma unroll 8
  for (UInt32 turn = 0; turn < kHeld; ++turn) {
    const UInt32 i = (turn * NetworkShape::kThreads) + threadIdx.x;
    const UInt32 line = along_lines ? i >> tile.length_bits : i & ((1U << line_bits) - 1);
    const UInt32 position = along_lines ? i & ((1U << tile.length_bits) - 1) : i >> line_bits;
    const UInt32 tile_line = (blockIdx.x << line_bits) + line;
    const bool is_there = tile_line < tile.lines.count && position < tile.lines.length;
    visit(block[slot_of((line << tile.length_bits) + position)], position,
          is_there ? tile.lines.offset(tile_line, position) : 0, is_there);
  }
}

extern "C" __global__ void __launch_bounds__(NetworkShape::kThreads, 2)
    sort_short_lines(const __grid_constant__ NetworkTile tile) {
  extern __shared__ Item block[];
  visit_items(block, tile, [&](Item& item, UInt32 position, UInt32 at, bool is_there) {
    const Bits key = tile.code.encode(__ldg(static_cast<const Bits*>(tile.values) + at));
    item = Item::of(is_there ? key : static_cast<Bits>(~0UL), position);
  });
  __syncthreads();
  sort_block(block, tile.length_bits);
  visit_items(block, tile, [&](Item item, UInt32, UInt32 at, bool is_there) {
    if (!is_there) return;
    if constexpr (kGivesPositions) {
      static_cast<Int64*>(tile.result)[at] = item.position();
    } else {
      static_cast<Bits*>(tile.result)[at] = tile.code.decode<Bits>(item.key());
    }
  });
}

}  // namespace headrace

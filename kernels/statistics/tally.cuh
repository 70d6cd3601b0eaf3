#pragma once

// Follows the types `Element`, `Binner` and `Weight`, which may be void. Each block counts one
// stretch of the tile.
//
// Blocks count in shared memory. Where the counters are too many for that, a block first samples
// its stretch, and gives the room to those that it met. The rest are rare, and so do not contend.

#include "kernels/chain/walk.cuh"
#include "kernels/statistics/binners.cuh"

namespace headrace {

inline constexpr bool kIsWeighted = !kSame<Weight, void>;
inline constexpr UInt32 kWidth = kIsWeighted ? 2 : sizeof(Element) == 1 ? 8 : 16 / sizeof(Element);
inline constexpr UInt32 kSlots = 4096;
inline constexpr UInt32 kSampled = 4 * kTallyThreads * kWidth;  // values of each stretch
static_assert(kTallyStretchUnit % kSampled == 0);

struct TallyArguments {
  TallyTile tile;
  UInt32 stretch;
};

/// Neighbours never share a slot, nor do counters a small multiple of kSlots apart.
HEADRACE_INLINE UInt32 slot_of(UInt32 counter) {
  return (counter + (counter / kSlots * 1567)) % kSlots;
}

HEADRACE_INLINE void add_to_tile(const TallyTile& tile, UInt32 counter, Int64 count) {
  if (count != 0) atomicAdd(reinterpret_cast<unsigned long long*>(tile.counts + counter), count);
}

/// Calls `visit(counter, amount)` for all that the pack of values at `at` adds.
template <class W = Weight, class Visit>
HEADRACE_INLINE void visit_pack(const TallyTile& tile, const Binner& binner, UInt32 at,
                                const Visit& visit) {
  const UInt32 count = min(kWidth, tile.elements() - at);
  const auto pack = load_pack<Element, kWidth>(tile.values, at, 1, count);
  UInt32 bins[kWidth];
#pragma unroll
  for (UInt32 i = 0; i < kWidth; ++i) {
    const auto value = scalar::cast<Binner::Value>(pack.lanes[i]);
    bins[i] = i < count ? tile.bin_of(binner, value, at + i) : kNoBin;
  }
#pragma unroll
  for (UInt32 i = 0; i < kWidth; ++i) {
    if (bins[i] == kNoBin) continue;
    if constexpr (kSame<W, void>) {
      visit(bins[i], 1);
    } else {
      tile.weigh(bins[i], static_cast<const W*>(tile.weights)[at + i], visit);
    }
  }
}

extern "C" __global__ void __launch_bounds__(kTallyThreads, 3)
    tally(const __grid_constant__ TallyArguments arguments) {
  __shared__ Int32 counts[kSlots];
  __shared__ UInt32 owners[kSlots];
  const TallyTile& tile = arguments.tile;
  const Binner binner(tile);
  const bool all_fit = tile.counters <= kSlots;
  const UInt32 begin = blockIdx.x * arguments.stretch;
  const UInt32 end = min(begin + arguments.stretch, tile.elements());
  for (UInt32 slot = threadIdx.x; slot < kSlots; slot += kTallyThreads) {
    counts[slot] = 0;
    owners[slot] = slot;
  }
  __syncthreads();

  if (!all_fit) {
    const UInt32 spacing = arguments.stretch / kSampled * kWidth;
#pragma unroll 1
    for (UInt32 at = begin + (threadIdx.x * spacing); at < end; at += kTallyThreads * spacing) {
      visit_pack(tile, binner, at,
                 [&](UInt32 counter, Int32) { atomicExch(&owners[slot_of(counter)], counter); });
    }
    __syncthreads();
  }

  // A common counter may still have lost its slot to another, so repeats of a miss add up here.
  UInt32 missed = kNoBin;
  Int64 misses = 0;
#pragma unroll 1
  for (UInt32 at = begin + (threadIdx.x * kWidth); at < end; at += kTallyThreads * kWidth) {
    visit_pack(tile, binner, at, [&](UInt32 counter, Int32 amount) {
      if (all_fit || owners[slot_of(counter)] == counter) {
        const Int64 sum = Int64{atomicAdd(&counts[slot_of(counter)], amount)} + amount;
        const Int64 overflow = sum - static_cast<Int32>(sum);
        if constexpr (kIsWeighted) add_to_tile(tile, counter, overflow);
      } else if (counter == missed) {
        misses += amount;
      } else {
        add_to_tile(tile, missed, misses);
        missed = counter;
        misses = amount;
      }
    });
  }
  add_to_tile(tile, missed, misses);
  __syncthreads();
  for (UInt32 slot = threadIdx.x; slot < kSlots; slot += kTallyThreads) {
    add_to_tile(tile, owners[slot], counts[slot]);
  }
}

}  // namespace headrace

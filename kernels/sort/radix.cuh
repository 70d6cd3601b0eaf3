#pragma once

// Follows `using Bits = ...` and `kGivesPositions`. The two kernels of a RadixPass, with a block
// for each part and a thread for each digit.

#include "kernels/sort/radix_pass.cuh"

namespace headrace {

inline constexpr UInt32 kLanes = 32;
inline constexpr UInt32 kWarps = kSortDigits / kLanes;
inline constexpr UInt32 kAllLanes = ~0U;
inline constexpr UInt32 kHeld = sizeof(Bits) == 8 ? 8 : 16;  // keys for each thread
inline constexpr UInt32 kBatch = kHeld * kSortDigits;

/// The sum over the block's earlier threads. There must be a barrier between two calls.
HEADRACE_INLINE UInt32 sum_before(UInt32 value) {
  __shared__ UInt32 warp_sums[kWarps];
  UInt32 sum = value;
#pragma unroll
  for (UInt32 reach = 1; reach < kLanes; reach *= 2) {
    const UInt32 earlier = __shfl_up_sync(kAllLanes, sum, reach);
    if (threadIdx.x % kLanes >= reach) sum += earlier;
  }
  if (threadIdx.x % kLanes == kLanes - 1) warp_sums[threadIdx.x / kLanes] = sum;
  __syncthreads();
#pragma unroll
  for (UInt32 warp = 0; warp < kWarps; ++warp) {
    if (warp < threadIdx.x / kLanes) sum += warp_sums[warp];
  }
  return sum - value;
}

/// How often the warp has met this digit before, counting earlier lanes. It adds to `seen`.
HEADRACE_INLINE UInt32 rank_in_warp(UInt32 digit, UInt32* seen) {
  // A vote for each bit, since __match_any_sync takes a turn for each distinct value.
  UInt32 peers = kAllLanes;
#pragma unroll
  for (UInt32 bit = 1; bit < kSortDigits; bit *= 2) {
    const bool is_set = (digit & bit) != 0;
    const UInt32 votes = __ballot_sync(kAllLanes, is_set);
    peers &= is_set ? votes : ~votes;
  }
  const UInt32 lane = threadIdx.x % kLanes;
  const UInt32 rank = seen[digit] + __popc(peers & ((1U << lane) - 1));
  __syncwarp();
  if (peers >> lane == 1) seen[digit] = rank + 1;
  __syncwarp();
  return rank;
}

/// Where in the tile the part's first key with this thread's digit goes.
HEADRACE_INLINE UInt32 first_place(const RadixPass& pass, const RadixPass::Part& part) {
  const UInt32* counts = pass.counts + ((blockIdx.x - part.number) * kSortDigits) + threadIdx.x;
  UInt32 total = 0;
  UInt32 earlier = 0;
#pragma unroll 16
  for (UInt32 other = 0; other < pass.parts; ++other) {
    const UInt32 count = counts[other * kSortDigits];
    total += count;
    if (other < part.number) earlier += count;
  }
  return part.line_start + sum_before(total) + earlier;
}

extern "C" __global__ void __launch_bounds__(kSortDigits)
    count_digits(const __grid_constant__ RadixPass pass) {
  __shared__ UInt32 counts[kSortDigits];
  const RadixPass::Part part = pass.part(blockIdx.x);
  counts[threadIdx.x] = 0;
  __syncthreads();
  for (UInt32 at = part.begin + threadIdx.x; at < part.end; at += kBatch) {
    Bits keys[kHeld];
#pragma unroll
    for (UInt32 i = 0; i < kHeld; ++i) {
      keys[i] = pass.key<Bits>(min(at + (i * kSortDigits), part.end - 1));
    }
#pragma unroll
    for (UInt32 i = 0; i < kHeld; ++i) {
      if (at + (i * kSortDigits) < part.end) atomicAdd(&counts[pass.digit(keys[i])], 1);
    }
  }
  __syncthreads();
  pass.counts[(blockIdx.x * kSortDigits) + threadIdx.x] = counts[threadIdx.x];
}

/// Sorts a batch at a time in shared memory, so that keys with one digit leave side by side.
extern "C" __global__ void __launch_bounds__(kSortDigits, 4)
    move_by_digit(const __grid_constant__ RadixPass pass) {
  __shared__ UInt32 seen[kWarps][kSortDigits];
  __shared__ UInt32 batch_to_tile[kSortDigits];
  __shared__ Bits batch[kBatch];
  __shared__ UInt32 positions[kGivesPositions ? kBatch : 1];
  const RadixPass::Part part = pass.part(blockIdx.x);
  const UInt32 warp = threadIdx.x / kLanes;
  UInt32 next_place = first_place(pass, part);

  for (UInt32 begin = part.begin; begin < part.end; begin += kBatch) {
    const UInt32 mine = begin + (warp * kHeld * kLanes) + (threadIdx.x % kLanes);
    Bits keys[kHeld];
    UInt32 ranks[kHeld];
#pragma unroll
    for (UInt32 i = 0; i < kHeld; ++i) {
      const UInt32 at = mine + (i * kLanes);
      const Bits key = pass.key<Bits>(min(at, part.end - 1));
      keys[i] = at < part.end ? key : static_cast<Bits>(~0UL);  // padding stays last
    }
    for (UInt32 digit = threadIdx.x % kLanes; digit < kSortDigits; digit += kLanes) {
      seen[warp][digit] = 0;
    }
    __syncwarp();
#pragma unroll
    for (UInt32 i = 0; i < kHeld; ++i) ranks[i] = rank_in_warp(pass.digit(keys[i]), seen[warp]);
    __syncthreads();

    UInt32 count = 0;
    for (const auto& of_warp : seen) count += of_warp[threadIdx.x];
    UInt32 place = sum_before(count);
    batch_to_tile[threadIdx.x] = next_place - place;
    next_place += count;
    for (auto& of_warp : seen) {
      const UInt32 held = of_warp[threadIdx.x];
      of_warp[threadIdx.x] = place;
      place += held;
    }
    __syncthreads();

#pragma unroll
    for (UInt32 i = 0; i < kHeld; ++i) {
      const UInt32 slot = seen[warp][pass.digit(keys[i])] + ranks[i];
      batch[slot] = keys[i];
      if constexpr (kGivesPositions) {
        positions[slot] = pass.position(min(mine + (i * kLanes), part.end - 1), part);
      }
    }
    __syncthreads();

#pragma unroll 4
    for (UInt32 slot = threadIdx.x; slot < min(kBatch, part.end - begin); slot += kSortDigits) {
      const Bits key = batch[slot];
      const UInt32 at = batch_to_tile[pass.digit(key)] + slot;
      pass.put_key(at, key);
      if constexpr (kGivesPositions) pass.put_position(at, positions[slot]);
    }
  }
}

}  // namespace headrace

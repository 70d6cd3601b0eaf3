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

/// The lanes in which `bit` of the digit is as it is in this one. In C++ it takes twice the
/// instructions.
HEADRACE_INLINE UInt32 lanes_alike(UInt32 digit, UInt32 bit) {
  UInt32 lanes;
  asm volatile(
      "{ .reg .pred is_set;"
      "  and.b32 %0, %1, %2;"
      "  setp.ne.u32 is_set, %0, 0;"
      "  vote.sync.ballot.b32 %0, is_set, 0xffffffff;"
      "  @!is_set not.b32 %0, %0; }"
      : "=r"(lanes)
      : "r"(digit), "r"(bit));
  return lanes;
}

/// How often the warp has met this digit before, counting earlier lanes. It adds to `seen`.
HEADRACE_INLINE UInt32 rank_in_warp(UInt32 digit, UInt32* seen) {
  // A vote for each bit, since __match_any_sync takes a turn for each distinct value.
  UInt32 peers = kAllLanes;
#pragma unroll
  for (UInt32 bit = 1; bit < kSortDigits; bit *= 2) peers &= lanes_alike(digit, bit);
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

/// Loads keys that lie `kStride` apart. Past the part's end they are the greatest, and so stay
/// last.
template <int kStride>
HEADRACE_INLINE void load_keys(const RadixPass& pass, UInt32 first, UInt32 end,
                               Bits (&keys)[kHeld]) {
  const Bits* from = static_cast<const Bits*>(pass.from) + first;
  const auto left = static_cast<int>(end - first);
  constexpr auto kGreatest = static_cast<Bits>(~0UL);
  const Bits padding = pass.is_first() ? pass.code.decode(kGreatest) : kGreatest;
#pragma unroll
  for (int i = 0; i < kHeld; ++i) keys[i] = i * kStride < left ? from[i * kStride] : padding;
  if (!pass.is_first()) return;
#pragma unroll
  for (Bits& key : keys) key = pass.code.encode(key);
}

HEADRACE_INLINE void load_positions(const RadixPass& pass, const RadixPass::Part& part,
                                    UInt32 first, UInt32 (&positions)[kHeld]) {
  const auto left = pass.is_first() ? 0 : static_cast<int>(part.end - first);
#pragma unroll
  for (int i = 0; i < kHeld; ++i) {
    const int ahead = i * kLanes;
    positions[i] =
        ahead < left ? (pass.positions_from + first)[ahead] : first + ahead - part.line_start;
  }
}

extern "C" __global__ void __launch_bounds__(kSortDigits)
    count_digits(const __grid_constant__ RadixPass pass) {
  __shared__ UInt32 counts[kSortDigits];
  const RadixPass::Part part = pass.part(blockIdx.x);
  counts[threadIdx.x] = 0;
  __syncthreads();
  for (UInt32 at = part.begin + threadIdx.x; at < part.end; at += kBatch) {
    Bits keys[kHeld];
    load_keys<kSortDigits>(pass, at, part.end, keys);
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
    load_keys<kLanes>(pass, mine, part.end, keys);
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

    UInt32 origins[kHeld];
    if constexpr (kGivesPositions) load_positions(pass, part, mine, origins);
#pragma unroll
    for (UInt32 i = 0; i < kHeld; ++i) {
      ranks[i] += seen[warp][pass.digit(keys[i])];
      batch[ranks[i]] = keys[i];
    }
    if constexpr (kGivesPositions) {
#pragma unroll
      for (UInt32 i = 0; i < kHeld; ++i) positions[ranks[i]] = origins[i];
    }
    __syncthreads();

    const UInt32 size = min(kBatch, part.end - begin);
    pass.with_store<Bits, kGivesPositions>([&](const auto& put) {
#pragma unroll 8
      for (UInt32 slot = threadIdx.x; slot < size; slot += kSortDigits) {
        const Bits key = batch[slot];
        put(batch_to_tile[pass.digit(key)] + slot, key, kGivesPositions ? positions[slot] : 0);
      }
    });
  }
}

}  // namespace headrace

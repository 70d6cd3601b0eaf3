#pragma once

// Follows `using Bits = ...` and `kGivesPositions`. The three kernels of a RadixPass, whose blocks
// have a thread for each digit.

#include "kernels/sort/radix_pass.cuh"

namespace headrace {

inline constexpr UInt32 kLanes = 32;
inline constexpr UInt32 kWarps = kSortDigits / kLanes;
inline constexpr UInt32 kAllLanes = ~0U;
inline constexpr UInt32 kBatch = radix_batch(sizeof(Bits));
inline constexpr UInt32 kHeld = kBatch / kSortDigits;  // keys for each thread

HEADRACE_INLINE UInt32 batches_in_line(const RadixPass& pass) {
  return (pass.length + kBatch - 1) / kBatch;
}

/// The sum over the block's earlier threads.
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

/// A block for each part.
extern "C" __global__ void __launch_bounds__(kSortDigits)
    count_digits(const __grid_constant__ RadixPass pass) {
  __shared__ UInt32 counts[kSortDigits];
  const RadixPass::Part part = pass.part(blockIdx.x);
  UInt32 batch =
      (blockIdx.x / pass.parts * batches_in_line(pass)) + ((part.begin - part.line_start) / kBatch);
  counts[threadIdx.x] = 0;
  for (UInt32 begin = part.begin; begin < part.end; begin += kBatch, ++batch) {
    const UInt32 mine = begin + threadIdx.x;
    Bits keys[kHeld];
    load_keys<kSortDigits>(pass, mine, part.end, keys);
    pass.batch_counts[(batch * kSortDigits) + threadIdx.x] = counts[threadIdx.x];
    __syncthreads();
#pragma unroll
    for (UInt32 i = 0; i < kHeld; ++i) {
      if (mine + (i * kSortDigits) < part.end) atomicAdd(&counts[pass.digit(keys[i])], 1);
    }
    __syncthreads();
  }
  pass.counts[(blockIdx.x * kSortDigits) + threadIdx.x] = counts[threadIdx.x];
}

/// A block for each line. Turns each count into the place in the line of the first key that it
/// counts.
extern "C" __global__ void __launch_bounds__(kSortDigits)
    place_digits(const __grid_constant__ RadixPass pass) {
  constexpr UInt32 kAtOnce = 32;  // loads, to hide their latency
  UInt32* counts = pass.counts + (blockIdx.x * pass.parts * kSortDigits) + threadIdx.x;
  UInt32 total = 0;
#pragma unroll kAtOnce
  for (UInt32 part = 0; part < pass.parts; ++part) total += counts[part * kSortDigits];
  UInt32 place = sum_before(total);
  for (UInt32 first = 0; first < pass.parts; first += kAtOnce) {
    UInt32 held[kAtOnce];
#pragma unroll
    for (UInt32 i = 0; i < kAtOnce; ++i)
      held[i] = first + i < pass.parts ? counts[(first + i) * kSortDigits] : 0;
#pragma unroll
    for (UInt32 i = 0; i < kAtOnce; ++i) {
      if (first + i < pass.parts) counts[(first + i) * kSortDigits] = place;
      place += held[i];
    }
  }
}

/// A block for each batch, which it first sorts in shared memory. Keys with one digit then leave
/// side by side, and next to those of the blocks that run at the same time, as memory needs for
/// speed.
extern "C" __global__ void __launch_bounds__(kSortDigits, 4)
    move_by_digit(const __grid_constant__ RadixPass pass) {
  __shared__ UInt32 seen[kWarps][kSortDigits];
  __shared__ UInt32 batch_to_tile[kSortDigits];
  __shared__ Bits batch[kBatch];
  __shared__ UInt32 positions[kGivesPositions ? kBatch : 1];
  const UInt32 line = blockIdx.x / batches_in_line(pass);
  const UInt32 begin = blockIdx.x % batches_in_line(pass) * kBatch;
  const UInt32 part = (line * pass.parts) + (begin / pass.part_length);
  const UInt32 line_start = line * pass.length;
  const UInt32 first_place = line_start + pass.counts[(part * kSortDigits) + threadIdx.x] +
                             pass.batch_counts[(blockIdx.x * kSortDigits) + threadIdx.x];
  const UInt32 warp = threadIdx.x / kLanes;
  const UInt32 mine = begin + (warp * kHeld * kLanes) + (threadIdx.x % kLanes);

  Bits keys[kHeld];
  UInt32 slots[kHeld];
  load_keys<kLanes>(pass, line_start + mine, line_start + pass.length, keys);
  for (UInt32 digit = threadIdx.x % kLanes; digit < kSortDigits; digit += kLanes)
    seen[warp][digit] = 0;
  __syncwarp();
#pragma unroll
  for (UInt32 i = 0; i < kHeld; ++i) slots[i] = rank_in_warp(pass.digit(keys[i]), seen[warp]);
  __syncthreads();

  UInt32 count = 0;
  for (const auto& of_warp : seen) count += of_warp[threadIdx.x];
  UInt32 next_slot = sum_before(count);
  batch_to_tile[threadIdx.x] = first_place - next_slot;
  for (auto& of_warp : seen) {
    const UInt32 held = of_warp[threadIdx.x];
    of_warp[threadIdx.x] = next_slot;
    next_slot += held;
  }
  __syncthreads();

#pragma unroll
  for (UInt32 i = 0; i < kHeld; ++i) {
    slots[i] += seen[warp][pass.digit(keys[i])];
    batch[slots[i]] = keys[i];
  }
  if constexpr (kGivesPositions) {
    UInt32 origins[kHeld];
#pragma unroll
    for (UInt32 i = 0; i < kHeld; ++i) {
      const UInt32 at = mine + (i * kLanes);
      origins[i] = pass.is_first() || at >= pass.length ? at : pass.positions_from[line_start + at];
    }
#pragma unroll
    for (UInt32 i = 0; i < kHeld; ++i) positions[slots[i]] = origins[i];
  }
  __syncthreads();

  const UInt32 size = min(kBatch, pass.length - begin);
  pass.with_store<Bits, kGivesPositions>([&](const auto& put) {
#pragma unroll 8
    for (UInt32 slot = threadIdx.x; slot < size; slot += kSortDigits) {
      const Bits key = batch[slot];
      put(batch_to_tile[pass.digit(key)] + slot, key, kGivesPositions ? positions[slot] : 0);
    }
  });
}

}  // namespace headrace

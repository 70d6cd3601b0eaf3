#pragma once

// Multiplies sketches on the tensor cores, and keeps the sign of each product with its bias and
// threshold. A block keeps its queries, and walks through a span of the round's rows.

#include "kernels/common/async_copy.cuh"
#include "kernels/knn/round.cuh"
#include "kernels/knn/slice_product.cuh"

namespace headrace::knn {

/// Starts to copy one slice of a block's queries or rows to shared memory.
HEADRACE_INLINE void fetch(uint4* to, const uint4* from, int slices) {
#pragma unroll
  for (int group = 0; group < kBlockGroups; ++group) {
#pragma unroll
    for (int at = 0; at < kSliceChunks; at += kSieveThreads) {
      start_copy(to + (group * kSliceChunks) + at, from + (group * slices * kSliceChunks) + at);
    }
  }
}

/// Brings the slices of a block's span through a ring in shared memory, kStages - 1 ahead.
class SliceRing {
 public:
  HEADRACE_INLINE SliceRing(const Round& round, int first_group, int tiles)
      : slices_(slices_of(round.dimension, sizeof(Sketch))),
        left_(tiles * slices_),
        queries_(group_of(round.sieve.query_sketches, blockIdx.x * kBlockGroups)),
        rows_(group_of(round.sieve.row_sketches, first_group)) {
    for (int stage = 0; stage < kStages - 1; ++stage) fetch_next(stage);
  }

  /// Adds the products of the next tile of rows.
  HEADRACE_INLINE void multiply(Products& products, int down, int across) {
#pragma unroll 1
    for (int slice = 0; slice < slices_; ++slice) {
      await_copy_groups<kStages - 2>();
      __syncthreads();
      fetch_next((stage_ + kStages - 1) % kStages);
      multiply_slice(products, room(keeps_queries() ? slice : stage_, down),
                     room(stage_, kBlockGroups + across));
      stage_ = (stage_ + 1) % kStages;
    }
  }

 private:
  /// Short queries fit in the ring whole, so they are fetched only once.
  HEADRACE_INLINE bool keeps_queries() const { return slices_ <= kStages; }

  HEADRACE_INLINE const uint4* group_of(const void* sketches, Index group) const {
    return static_cast<const uint4*>(sketches) + (group * slices_ * kSliceChunks) + threadIdx.x;
  }

  static HEADRACE_INLINE uint4* room(int stage, int group) {
    extern __shared__ uint4 ring[];
    return ring + (((stage * 2 * kBlockGroups) + group) * kSliceChunks);
  }

  HEADRACE_INLINE void fetch_next(int stage) {
    if (left_-- > 0) {
      const int offset = next_slice_ * kSliceChunks;
      if (needs_queries_) fetch(room(stage, 0) + threadIdx.x, queries_ + offset, slices_);
      fetch(room(stage, kBlockGroups) + threadIdx.x, rows_ + offset, slices_);
      if (++next_slice_ == slices_) {
        next_slice_ = 0;
        rows_ += kBlockGroups * slices_ * kSliceChunks;
        needs_queries_ = !keeps_queries();
      }
    }
    close_copy_group();
  }

  int slices_;
  int left_;
  const uint4* queries_;
  const uint4* rows_;
  int stage_ = 0;
  int next_slice_ = 0;
  bool needs_queries_ = true;
};

/// Writes and flags the words of marks that are not zero. Four neighbouring threads hold one.
HEADRACE_INLINE void mark(const Round& round, Products& products, int first_query, int group) {
  const auto bits = [&](int q, int r) {
    return scalar::bit_cast<UInt32>(product_of(products, q, r));
  };
  UInt32 none_passes = ~0U;  // a bit for each query
#pragma unroll
  for (int q = 7; q >= 0; --q) {
    UInt32 common = ~0U;
#pragma unroll
    for (int r = 0; r < 16; ++r) common &= bits(q, r);
    none_passes = __funnelshift_l(common, none_passes, 1);
  }
  none_passes &= __shfl_xor_sync(~0U, none_passes, 1);
  none_passes &= __shfl_xor_sync(~0U, none_passes, 2);
  if (none_passes == ~0U) return;

  const Flag flag = Flag::of(group);
#pragma unroll
  for (int q = 0; q < 8; ++q) {
    const int query = first_query + (8 * q);
    if ((none_passes >> q & 1U) != 0 || query >= round.query_count) continue;
    UInt32 signs = 0;
#pragma unroll
    for (int r = 15; r >= 0; --r) signs = __funnelshift_l(bits(q, r), signs, 1);
    reinterpret_cast<UInt16*>(round.marks_of(query) + group)[threadIdx.x % 4] = ~signs;
    if (threadIdx.x % 4 == 0) atomicOr(round.flags_of(query) + flag.word, 1U << flag.bit);
  }
}

struct alignas(16) Biases {
  Score of_row[16];
};

extern "C" __global__ void __launch_bounds__(kSieveThreads, 2)
    sieve_rows(const __grid_constant__ Round round) {
  const Index all_tiles = (round.rows + kBlockSide - 1) / kBlockSide;
  const int first_tile = static_cast<int>(all_tiles * blockIdx.y / gridDim.y);
  const int tiles = static_cast<int>(all_tiles * (blockIdx.y + 1) / gridDim.y) - first_tile;
  SliceRing ring(round, first_tile * kBlockGroups, tiles);

  const int down = threadIdx.x / 32 % kBlockGroups;
  const int across = threadIdx.x / 32 / kBlockGroups;
  const int first_query = (blockIdx.x * kBlockSide) + (down * kGroup) + (threadIdx.x % 32 / 4);
  Score thresholds[8];
#pragma unroll
  for (int q = 0; q < 8; ++q) {
    thresholds[q] =
        round.threshold<Score>(min(Index{first_query + (8 * q)}, round.query_count - 1));
  }

  const auto group_of = [&](int tile) { return ((first_tile + tile) * kBlockGroups) + across; };
  const auto biases_of = [&](int tile) {
    return static_cast<const Biases*>(round.sieve.biases)[(4 * group_of(tile)) + (threadIdx.x % 4)];
  };
  Biases biases = biases_of(0);
  for (int tile = 0; tile < tiles; ++tile) {
    Products products;
#pragma unroll
    for (int q = 0; q < 8; ++q) {
#pragma unroll
      for (int r = 0; r < 16; ++r) product_of(products, q, r) = biases.of_row[r] - thresholds[q];
    }
    biases = biases_of(min(tile + 1, tiles - 1));
    ring.multiply(products, down, across);
    mark(round, products, first_query, group_of(tile));
  }
}

}  // namespace headrace::knn

#pragma once

// Follows `using Sketch`, `kDown`, `kAcross` and `kStages`. Multiplies sketches on the tensor
// cores, and keeps one bit of each product. A warp takes a group of queries against a group of
// rows. A block has kDown by kAcross warps; it keeps its queries, and walks through a span of the
// round's rows.

#include "kernels/knn/round.cuh"

namespace headrace::knn {

inline constexpr int kSieveThreads = 32 * kDown * kAcross;
inline constexpr int kSliceChunks = 8 * kGroup;  // of 16 bytes, in a slice of one group

using Score = IfInteger<Sketch, int, float>;
using Products = Score[4][8][4];  // by 16 queries, by 8 rows, as mma.sync spreads them over a warp

/// Starts to copy one slice of consecutive groups to shared memory.
template <int kGroups>
HEADRACE_INLINE void fetch(uint4* to, const uint4* from, int slices) {
#pragma unroll
  for (int group = 0; group < kGroups; ++group) {
#pragma unroll
    for (int at = 0; at < kSliceChunks; at += kSieveThreads) {
      const auto target =
          static_cast<UInt32>(__cvta_generic_to_shared(to + (group * kSliceChunks) + at));
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(target),
                   "l"(from + (group * slices * kSliceChunks) + at)
                   : "memory");
    }
  }
}

HEADRACE_INLINE void load_fragments(UInt32 (&to)[4], const uint4* chunk) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
               : "r"(static_cast<UInt32>(__cvta_generic_to_shared(chunk)))
               : "memory");
}

/// Of 16 queries and 8 rows, over 32 bytes of their sketches.
template <class T>
HEADRACE_INLINE void multiply_add(T (&c)[4], const UInt32 (&a)[4], UInt32 b0, UInt32 b1) {
#define HEADRACE_MMA(shape, types, sum)                                  \
  asm("mma.sync.aligned." shape ".row.col." types                        \
      " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
      : sum(c[0]), sum(c[1]), sum(c[2]), sum(c[3])                       \
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))
  if constexpr (kSame<T, float>) {
    HEADRACE_MMA("m16n8k16", "f32.f16.f16.f32", "+f");
  } else if constexpr (Signed<Sketch>) {
    HEADRACE_MMA("m16n8k32", "s32.s8.s8.s32", "+r");
  } else {
    HEADRACE_MMA("m16n8k32", "s32.u8.u8.s32", "+r");
  }
#undef HEADRACE_MMA
}

HEADRACE_INLINE void multiply_slice(Products& products, const uint4* queries, const uint4* rows) {
  const int lane = threadIdx.x % 32;
  queries += (lane / 16 * kGroup) + (lane % 16);
  rows += (lane / 8 % 2 * kGroup) + (lane / 16 * 8) + (lane % 8);
#pragma unroll
  for (int at = 0; at < kSliceChunks; at += 2 * kGroup) {
    UInt32 a[4][4];
    UInt32 b[4][4];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      load_fragments(a[i], queries + at + (16 * i));
      load_fragments(b[i], rows + at + (16 * i));
    }
#pragma unroll
    for (int i = 0; i < 4; ++i) {
#pragma unroll
      for (int j = 0; j < 8; ++j) {
        multiply_add(products[i][j], a[i], b[j / 2][j % 2 * 2], b[j / 2][(j % 2 * 2) + 1]);
      }
    }
  }
}

/// Of a thread's 8 queries, which are 8 apart, and its 16 rows, which are consecutive.
HEADRACE_INLINE Score& product_of(Products& products, int query, int row) {
  return products[query / 2][row / 2][(query % 2 * 2) + (row % 2)];
}

struct alignas(16) Biases {
  Score of_row[16];
};

/// Brings the slices of a block's span through a ring in shared memory, kStages - 1 ahead.
class SliceRing {
 public:
  HEADRACE_INLINE SliceRing(const Round& round, int first_group, int tiles)
      : slices_(slices_of(round.dimension, sizeof(Sketch))),
        left_(tiles * slices_),
        queries_(group_of(round.sieve.query_sketches, blockIdx.x * kDown)),
        rows_(group_of(round.sieve.row_sketches, first_group)) {
    for (int stage = 0; stage < kStages - 1; ++stage) fetch_next(stage);
  }

  /// Adds the products of the next tile of rows.
  HEADRACE_INLINE void multiply(Products& products, int down, int across) {
#pragma unroll 1
    for (int slice = 0; slice < slices_; ++slice) {
      asm volatile("cp.async.wait_group %0;" ::"n"(kStages - 2) : "memory");
      __syncthreads();
      fetch_next((stage_ + kStages - 1) % kStages);
      multiply_slice(products, room(keeps_queries() ? slice : stage_, down),
                     room(stage_, kDown + across));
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
    return ring + (((stage * (kDown + kAcross)) + group) * kSliceChunks);
  }

  HEADRACE_INLINE void fetch_next(int stage) {
    if (left_-- > 0) {
      const int offset = next_slice_ * kSliceChunks;
      if (needs_queries_) fetch<kDown>(room(stage, 0) + threadIdx.x, queries_ + offset, slices_);
      fetch<kAcross>(room(stage, kDown) + threadIdx.x, rows_ + offset, slices_);
      if (++next_slice_ == slices_) {
        next_slice_ = 0;
        rows_ += kAcross * slices_ * kSliceChunks;
        needs_queries_ = !keeps_queries();
      }
    }
    asm volatile("cp.async.commit_group;" ::: "memory");
  }

  int slices_;
  int left_;
  const uint4* queries_;
  const uint4* rows_;
  int stage_ = 0;
  int next_slice_ = 0;
  bool needs_queries_ = true;
};

extern "C" __global__ void __launch_bounds__(kSieveThreads, 256 / kSieveThreads)
    sieve_rows(const __grid_constant__ Round round) {
  const Sieve& sieve = round.sieve;
  const Index all_tiles = (round.groups() + kAcross - 1) / kAcross;
  const int first_tile = static_cast<int>(all_tiles * blockIdx.y / gridDim.y);
  const int tiles = static_cast<int>(all_tiles * (blockIdx.y + 1) / gridDim.y) - first_tile;
  SliceRing ring(round, first_tile * kAcross, tiles);

  const int down = threadIdx.x / 32 % kDown;
  const int across = threadIdx.x / 32 / kDown;
  const int first_query = (((blockIdx.x * kDown) + down) * kGroup) + (threadIdx.x % 32 / 4);
  const int queries_left = static_cast<int>(round.query_count) - first_query;
  Score thresholds[8];
#pragma unroll
  for (int q = 0; q < 8; ++q) {
    thresholds[q] = round.threshold<Score>(first_query + min(8 * q, queries_left - 1));
  }

  // A thread's rows are a quarter of a group.
  const int first_quarter = (((first_tile * kAcross) + across) * 4) + (threadIdx.x % 4);
  const auto* all_biases = static_cast<const Biases*>(sieve.biases) + first_quarter;
  auto* marks = reinterpret_cast<UInt16*>(round.marks_of(first_query)) + first_quarter;
  Biases biases = all_biases[0];
  for (int tile = 0; tile < tiles; ++tile) {
    Products products;
#pragma unroll
    for (int q = 0; q < 8; ++q) {
#pragma unroll
      for (int r = 0; r < 16; ++r) product_of(products, q, r) = biases.of_row[r] - thresholds[q];
    }
    biases = all_biases[min(tile + 1, tiles - 1) * kAcross * 4];
    ring.multiply(products, down, across);
#pragma unroll
    for (int q = 0; q < 8; ++q) {
      UInt32 signs = 0;
#pragma unroll
      for (int r = 15; r >= 0; --r) {
        signs = __funnelshift_l(scalar::bit_cast<UInt32>(product_of(products, q, r)), signs, 1);
      }
      if (8 * q < queries_left) marks[((8 * q * sieve.words) + (tile * kAcross)) * 4] = ~signs;
    }
  }
}

}  // namespace headrace::knn

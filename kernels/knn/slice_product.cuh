#pragma once

// Follows `using Sketch`. One warp's product of a group of queries and a group of rows.

#include "kernels/knn/gpu_layout.cuh"

namespace headrace::knn {

inline constexpr int kSliceChunks = 8 * kGroup;  // of 16 bytes, in a slice of one group

using Score = IfInteger<Sketch, int, float>;
using Products = Score[4][8][4];  // by 16 queries, by 8 rows, as mma.sync spreads them over a warp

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

}  // namespace headrace::knn

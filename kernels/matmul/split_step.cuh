#pragma once

// One step's products of pieces, for a warp's 16 rows and half a panel's columns. Of the nine pairs
// of pieces, six reach float32's precision. The largest is added last.

#include "kernels/matmul/split_pieces.cuh"

namespace headrace::split {

/// Four for each 8 columns: two neighbours in one row, and the two that are 8 rows below.
using HalfSums = float[32];

#ifdef __CUDA_ARCH_FEAT_SM90_ALL

/// Lets the tensor cores see what this thread has copied to shared memory.
HEADRACE_INLINE void publish_copies() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

#define HEADRACE_4_SUMS(i) "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])
#define HEADRACE_16_SUMS(i) \
  HEADRACE_4_SUMS(i), HEADRACE_4_SUMS(i + 4), HEADRACE_4_SUMS(i + 8), HEADRACE_4_SUMS(i + 12)

template <bool kAdds>
HEADRACE_INLINE void start_product(HalfSums& sums, const Fragment& a, const Fragment* b) {
  // In fragments: where `b` starts, and the distances between its tiles along k and across lines.
  const UInt64 tiles = (__cvta_generic_to_shared(b) % 0x40000 / 16) | (8UL << 16) | (16UL << 32);
  asm volatile(
      "wgmma.mma_async.sync.aligned.m64n64k16.f32.bf16.bf16 "
      "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "
      "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31}, "
      "{%32, %33, %34, %35}, %36, %37, 1, 1, 0;"
      : HEADRACE_16_SUMS(0), HEADRACE_16_SUMS(16)
      : "r"(a.pairs[0]), "r"(a.pairs[1]), "r"(a.pairs[2]), "r"(a.pairs[3]), "l"(tiles),
        "n"(kAdds ? 1 : 0));
}

HEADRACE_INLINE void multiply_step(HalfSums& sums, const Fragment (&a)[kPieces], const PanelStep& b,
                                   int half) {
  const auto piece_of_b = [&](int piece) { return &b.pieces[piece][half * kThreads / 2]; };
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
  start_product<false>(sums, a[0], piece_of_b(2));
  start_product<true>(sums, a[1], piece_of_b(1));
  start_product<true>(sums, a[0], piece_of_b(1));
  start_product<true>(sums, a[2], piece_of_b(0));
  start_product<true>(sums, a[1], piece_of_b(0));
  start_product<true>(sums, a[0], piece_of_b(0));
  asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
               : HEADRACE_16_SUMS(0), HEADRACE_16_SUMS(16)::"memory");
}

#else

HEADRACE_INLINE void publish_copies() {}

/// The tiles of 16 lines, from a fragment that each lane names.
HEADRACE_INLINE Fragment load_tiles(const Fragment& mine) {
  Fragment b;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(b.pairs[0]), "=r"(b.pairs[1]), "=r"(b.pairs[2]), "=r"(b.pairs[3])
               : "r"(static_cast<unsigned>(__cvta_generic_to_shared(&mine)))
               : "memory");
  return b;
}

HEADRACE_INLINE void add_product(float* sums, const Fragment& a, const UInt32* b) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a.pairs[0]), "r"(a.pairs[1]), "r"(a.pairs[2]), "r"(a.pairs[3]), "r"(b[0]), "r"(b[1]));
}

HEADRACE_INLINE void multiply_step(HalfSums& sums, const Fragment (&a)[kPieces], const PanelStep& b,
                                   int half) {
#pragma unroll
  for (float& sum : sums) sum = 0;
#pragma unroll
  for (int piece = kPieces - 1; piece >= 0; --piece) {
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      const Fragment tiles =
          load_tiles(b.pieces[piece][(((half * 4) + j) * 32) + (threadIdx.x % 32)]);
#pragma unroll
      for (int a_piece = kPieces - 1 - piece; a_piece >= 0; --a_piece) {
        add_product(&sums[8 * j], a[a_piece], &tiles.pairs[0]);
        add_product(&sums[(8 * j) + 4], a[a_piece], &tiles.pairs[2]);
      }
    }
  }
}

#endif

}  // namespace headrace::split

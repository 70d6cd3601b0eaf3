#pragma once

// float32 products on the tensor cores.
//
// A float32 is exactly the sum of three bfloat16 pieces, and of the nine products of pieces, six
// reach its precision. Tensor cores round towards zero, which biases a long sum, so they add only
// one step's products, smallest first, and the steps are added outside them.
//
// Pieces go wrong only at the ends of float32's range, and that always shows in the sums. The block
// then starts again with plain arithmetic.

#include "kernels/matmul/async_copy.cuh"
#include "kernels/matmul/split_layout.cuh"
#include "kernels/scalar/cast.cuh"

namespace headrace::split {

/// A lane's share of one piece of 16 lines in one step, as the mma instruction takes it.
struct alignas(16) Fragment {
  UInt32 pairs[4];
};

struct PanelStep {
  Fragment fragments[kPieces][kPanel / 16][32];
};

HEADRACE_INLINE float value_at(const Side& side, int line, int k) {
  if (line >= side.lines || k >= side.k) return 0;
  return side.values[(blockIdx.y * side.stride) + (line * side.line_step) + (k * side.k_step)];
}

HEADRACE_INLINE PanelStep* steps_of(const Side& side, int panel) {
  const Index matrix = side.stride != 0 ? blockIdx.y : 0;
  return static_cast<PanelStep*>(side.pieces) + (((matrix * side.panels) + panel) * side.steps);
}

/// A block for each step of each panel.
extern "C" __global__ void __launch_bounds__(kThreads)
    split_into_pieces(const __grid_constant__ Side side) {
  constexpr UInt16 kNotANumber = 0x7FFF;
  const int panel = blockIdx.x / side.steps;
  const int step = blockIdx.x % side.steps;
  const int warp = threadIdx.x / 32;
  const int lane = threadIdx.x % 32;
  Fragment fragments[kPieces]{};
#pragma unroll
  for (int i = 0; i < 8; ++i) {
    // Both sides take k in the same order, so it need not be the instruction's own.
    const int line = (panel * kPanel) + (warp * 16) + (i / 4 * 8) + (lane / 4);
    float rest = value_at(side, line, (step * kStep) + (lane % 4 * 4) + (i % 4));
#pragma unroll
    for (int piece = 0; piece < kPieces; ++piece) {
      BFloat16 taken = scalar::narrow<BFloat16>(rest);
      rest -= scalar::widen(taken);
      if (piece == kPieces - 1 && rest != 0) taken.bits = kNotANumber;
      const UInt32 placed = UInt32{taken.bits} << (i % 2 * 16);
      if (side.is_a) {
        fragments[piece].pairs[(i / 4) + (i & 2)] |= placed;
      } else {
        fragments[piece].pairs[i / 2] |= placed;
      }
    }
  }
#pragma unroll
  for (int piece = 0; piece < kPieces; ++piece) {
    steps_of(side, panel)[step].fragments[piece][warp][lane] = fragments[piece];
  }
}

/// 16 rows by the first or second 8 columns of `b`.
HEADRACE_INLINE void add_product(float (&sums)[4], const Fragment& a, const Fragment& b, int half) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a.pairs[0]), "r"(a.pairs[1]), "r"(a.pairs[2]), "r"(a.pairs[3]), "r"(b.pairs[2 * half]),
        "r"(b.pairs[(2 * half) + 1]));
}

/// A warp has 64 rows by 32 columns of its block's, and each thread 8 by 8 of those.
struct ThreadSums {
  int lane = threadIdx.x % 32;
  int top = threadIdx.x / 128 * 64;
  int left = threadIdx.x / 32 % 4 * 32;
  float sums[8][8]{};

  HEADRACE_INLINE int row(int i) const { return top + (i * 8) + (lane / 4); }
  HEADRACE_INLINE int column(int j) const { return left + (j / 2 * 8) + (lane % 4 * 2) + (j % 2); }

  HEADRACE_INLINE void add(const PanelStep& a_step, const PanelStep& b_step) {
    Fragment b[kPieces][2];
#pragma unroll
    for (int i = 0; i < 2 * kPieces; ++i) {
      b[i / 2][i % 2] = b_step.fragments[i / 2][(left / 16) + (i % 2)][lane];
    }
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      float step_sums[4][4]{};
#pragma unroll
      for (int a_piece = kPieces - 1; a_piece >= 0; --a_piece) {
        const Fragment a = a_step.fragments[a_piece][(top / 16) + i][lane];
#pragma unroll
        for (int b_piece = kPieces - 1 - a_piece; b_piece >= 0; --b_piece) {
#pragma unroll
          for (int j = 0; j < 4; ++j) add_product(step_sums[j], a, b[b_piece][j / 2], j % 2);
        }
      }
#pragma unroll
      for (int j = 0; j < 16; ++j) {
        sums[(2 * i) + (j / 2 % 2)][(j / 4 * 2) + (j % 2)] += step_sums[j / 4][j % 4];
      }
    }
  }

  /// Neither so small that its products lost bits, nor infinite, nor NaN.
  HEADRACE_INLINE bool is_sound() const {
    bool sound = true;
#pragma unroll
    for (int i = 0; i < 64; ++i) {
      const float size = ::fabs(sums[i / 8][i % 8]);
      sound &= size == 0 || (size >= 0x1p-100F && scalar::isfinite(size));
    }
    return sound;
  }
};

struct Panels {
  int a;
  int b;
};

/// Blocks that run together cover a compact patch of the result, so that they share what L2 holds.
HEADRACE_INLINE Panels panels_of_block(const Product& product) {
  constexpr int kBand = 16;
  const int first = blockIdx.x / (kBand * product.b.panels) * kBand;
  const int within = blockIdx.x - (first * product.b.panels);
  const int height = ::min(kBand, product.a.panels - first);
  return {first + (within % height), within / height};
}

HEADRACE_INLINE void add_pieces(ThreadSums& mine, const Product& product, Panels panels) {
  extern __shared__ PanelStep stages[][2];
  const PanelStep* sides[] = {steps_of(product.a, panels.a), steps_of(product.b, panels.b)};
  const auto load = [&](unsigned step) {
    if (step < product.a.steps) {
#pragma unroll
      for (int i = 0; i < 2 * kPieces; ++i) {
        const auto mine_in = [&](auto& panel) { return panel.fragments[i / 2][0] + threadIdx.x; };
        start_copy(mine_in(stages[step % kStages][i % 2]), mine_in(sides[i % 2][step]));
      }
    }
    close_copy_group();
  };
  for (int step = 0; step < kStages - 1; ++step) load(step);
#pragma unroll 1
  for (unsigned step = 0; step < product.a.steps; ++step) {
    await_copy_groups<kStages - 2>();
    load(step + kStages - 1);
    mine.add(stages[step % kStages][0], stages[step % kStages][1]);
  }
}

HEADRACE_INLINE void add_plainly(ThreadSums& mine, const Product& product, Panels panels) {
  extern __shared__ float values[][kStep][kPanel + 1];
  const auto load = [](auto& to, const Side& side, int panel, int step) {
#pragma unroll 4
    for (int at = threadIdx.x; at < kPanel * kStep; at += kThreads) {
      const int line = side.k_step == 1 ? at / kStep : at % kPanel;
      const int k = side.k_step == 1 ? at % kStep : at / kPanel;
      to[k][line] = value_at(side, (panel * kPanel) + line, (step * kStep) + k);
    }
  };
#pragma unroll 1
  for (int step = 0; step < product.a.steps; ++step) {
    load(values[0], product.a, panels.a, step);
    load(values[1], product.b, panels.b, step);
    __syncthreads();
#pragma unroll
    for (int top = 0; top < 8; top += 2) {
      float step_sums[16]{};
#pragma unroll 2
      for (int k = 0; k < kStep; ++k) {
#pragma unroll
        for (int i = 0; i < 16; ++i) {
          step_sums[i] = fmaf(values[0][k][mine.row(top + (i / 8))],
                              values[1][k][mine.column(i % 8)], step_sums[i]);
        }
      }
#pragma unroll
      for (int i = 0; i < 16; ++i) mine.sums[top + (i / 8)][i % 8] += step_sums[i];
    }
    __syncthreads();
  }
}

extern "C" __global__ void __launch_bounds__(kThreads, 2)
    multiply_pieces(const __grid_constant__ Product product) {
  const Panels panels = panels_of_block(product);
  ThreadSums mine;
  add_pieces(mine, product, panels);
  if (__syncthreads_or(!mine.is_sound())) {
    mine = {};
    add_plainly(mine, product, panels);
  }
#pragma unroll
  for (int i = 0; i < 64; ++i) {
    const int row = (panels.a * kPanel) + mine.row(i / 8);
    const int column = (panels.b * kPanel) + mine.column(i % 8);
    if (row >= product.a.lines || column >= product.b.lines) continue;
    const int at = (((blockIdx.y * product.a.lines) + row) * product.b.lines) + column;
    const float sum = mine.sums[i / 8][i % 8];
    product.to[at] = product.carried != nullptr ? product.carried[at] + sum : sum;
  }
}

}  // namespace headrace::split

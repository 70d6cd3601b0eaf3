#pragma once

// float32 products on the tensor cores, from bfloat16 pieces.
//
// Tensor cores round towards zero, which biases a long sum, so they add only one step's products,
// and the steps are added outside them. Pieces go wrong only at the ends of float32's range, and
// that always shows in the sums. The block then starts again with plain arithmetic.

#include "kernels/common/async_copy.cuh"
#include "kernels/matmul/split_step.cuh"

namespace headrace::split {

constexpr int kSums = kPanel * kPanel / kThreads;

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

struct PieceSums {
  float sums[kSums]{};

  static HEADRACE_INLINE int row(int i) {
    return (threadIdx.x / 32 * 16) + (i / 2 % 2 * 8) + (threadIdx.x % 32 / 4);
  }
  static HEADRACE_INLINE int column(int i) { return (i / 4 * 8) + (threadIdx.x % 4 * 2) + (i % 2); }

  HEADRACE_INLINE PieceSums(const Product& product, Panels panels) {
    extern __shared__ PanelStep stages[][2];
    const PanelStep* sides[] = {steps_of(product.a, panels.a), steps_of(product.b, panels.b)};
    const auto load = [&](unsigned step) {
      if (step < product.a.steps) {
#pragma unroll
        for (int i = 0; i < 2 * kPieces; ++i) {
          start_copy(&stages[step % kStages][i % 2].pieces[i / 2][threadIdx.x],
                     &sides[i % 2][step].pieces[i / 2][threadIdx.x]);
        }
      }
      close_copy_group();
    };
    for (int step = 0; step < kStages - 1; ++step) load(step);
#pragma unroll 1
    for (unsigned step = 0; step < product.a.steps; ++step) {
      await_copy_groups<kStages - 2>();
      publish_copies();
      __syncthreads();
      load(step + kStages - 1);
      add(stages[step % kStages][0], stages[step % kStages][1]);
    }
  }

  HEADRACE_INLINE void add(const PanelStep& a, const PanelStep& b) {
    const Fragment mine[] = {a.pieces[0][threadIdx.x], a.pieces[1][threadIdx.x],
                             a.pieces[2][threadIdx.x]};
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      HalfSums step_sums;
      multiply_step(step_sums, mine, b, half);
#pragma unroll
      for (int i = 0; i < kSums / 2; ++i) sums[(half * kSums / 2) + i] += step_sums[i];
    }
  }

  /// Neither so small that its products lost bits, nor infinite, nor NaN.
  HEADRACE_INLINE bool are_sound() const {
    bool sound = true;
#pragma unroll
    for (const float sum : sums) {
      sound &= sum == 0 || (::fabs(sum) >= 0x1p-100F && scalar::isfinite(sum));
    }
    return sound;
  }
};

struct PlainSums {
  using Values = float[kStep][kPanel + 1];

  float sums[kSums]{};

  static HEADRACE_INLINE int row(int i) { return (i / 8 * 16) + (threadIdx.x / 16); }
  static HEADRACE_INLINE int column(int i) { return (i % 8 * 16) + (threadIdx.x % 16); }

  HEADRACE_INLINE PlainSums(const Product& product, Panels panels) {
    extern __shared__ Values values[];
#pragma unroll 1
    for (int step = 0; step < product.a.steps; ++step) {
      load(values[0], product.a, panels.a, step);
      load(values[1], product.b, panels.b, step);
      __syncthreads();
      add(values[0], values[1]);
      __syncthreads();
    }
  }

  static HEADRACE_INLINE void load(Values& to, const Side& side, int panel, int step) {
#pragma unroll 4
    for (int at = threadIdx.x; at < kPanel * kStep; at += kThreads) {
      const int line = side.k_step == 1 ? at / kStep : at % kPanel;
      const int k = side.k_step == 1 ? at % kStep : at / kPanel;
      to[k][line] = value_at(side, (panel * kPanel) + line, (step * kStep) + k);
    }
  }

  /// A step is summed by itself here too, which keeps the error as low.
  HEADRACE_INLINE void add(const Values& a, const Values& b) {
    constexpr int kAtOnce = 16;
#pragma unroll
    for (int first = 0; first < kSums; first += kAtOnce) {
      float step_sums[kAtOnce]{};
#pragma unroll 2
      for (int k = 0; k < kStep; ++k) {
#pragma unroll
        for (int i = 0; i < kAtOnce; ++i) {
          step_sums[i] = fmaf(a[k][row(first + i)], b[k][column(first + i)], step_sums[i]);
        }
      }
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) sums[first + i] += step_sums[i];
    }
  }
};

template <class Sums>
HEADRACE_INLINE void store(const Sums& mine, const Product& product, Panels panels) {
#pragma unroll
  for (int i = 0; i < kSums; ++i) {
    const int row = (panels.a * kPanel) + Sums::row(i);
    const int column = (panels.b * kPanel) + Sums::column(i);
    if (row >= product.a.lines || column >= product.b.lines) continue;
    const int at = (((blockIdx.y * product.a.lines) + row) * product.b.lines) + column;
    product.to[at] = mine.sums[i] + (product.carried != nullptr ? product.carried[at] : 0);
  }
}

extern "C" __global__ void __launch_bounds__(kThreads, 2)
    multiply_pieces(const __grid_constant__ Product product) {
  const Panels panels = panels_of_block(product);
  if (const PieceSums mine(product, panels); __syncthreads_and(mine.are_sound())) {
    store(mine, product, panels);
  } else {
    store(PlainSums(product, panels), product, panels);
  }
}

}  // namespace headrace::split

#pragma once

// A float32 is exactly the sum of three bfloat16 pieces. They are stored as tensor cores take them.

#include "kernels/matmul/split_layout.cuh"
#include "kernels/scalar/cast.cuh"

namespace headrace::split {

/// Eight values of one piece. Those of `a` are what one lane holds for an mma instruction. Those of
/// `b` run along k, and eight lines of them make a tile.
struct alignas(16) Fragment {
  UInt32 pairs[4];
};

struct PanelStep {
  Fragment pieces[kPieces][kThreads];
};

HEADRACE_INLINE float value_at(const Side& side, int line, int k) {
  if (line >= side.lines || k >= side.k) return 0;
  return side.values[(blockIdx.y * side.stride) + (line * side.line_step) + (k * side.k_step)];
}

HEADRACE_INLINE PanelStep* steps_of(const Side& side, int panel) {
  const Index matrix = side.stride != 0 ? blockIdx.y : 0;
  return static_cast<PanelStep*>(side.pieces) + (((matrix * side.panels) + panel) * side.steps);
}

/// A block for each step of each panel. A value too small for its pieces to hold becomes NaN.
extern "C" __global__ void __launch_bounds__(kThreads)
    split_into_pieces(const __grid_constant__ Side side) {
  constexpr UInt16 kNotANumber = 0x7FFF;
  const int panel = blockIdx.x / side.steps;
  const int step = blockIdx.x % side.steps;
  const int first_line = (panel * kPanel) + (threadIdx.x / 32 * 16);
  const int lane = threadIdx.x % 32;
  Fragment fragments[kPieces]{};
#pragma unroll
  for (int i = 0; i < 8; ++i) {
    const int line = side.is_a ? (i / 2 % 2 * 8) + (lane / 4) : (lane / 16 * 8) + (lane % 8);
    const int k = side.is_a ? (i / 4 * 8) + (lane % 4 * 2) + (i % 2) : (lane & 8) + i;
    float rest = value_at(side, first_line + line, (step * kStep) + k);
#pragma unroll
    for (int piece = 0; piece < kPieces; ++piece) {
      BFloat16 taken = scalar::narrow<BFloat16>(rest);
      rest -= scalar::widen(taken);
      if (piece == kPieces - 1 && rest != 0) taken.bits = kNotANumber;
      fragments[piece].pairs[i / 2] |= UInt32{taken.bits} << (i % 2 * 16);
    }
  }
#pragma unroll
  for (int piece = 0; piece < kPieces; ++piece) {
    steps_of(side, panel)[step].pieces[piece][threadIdx.x] = fragments[piece];
  }
}

}  // namespace headrace::split

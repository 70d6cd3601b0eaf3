#pragma once

#include "kernels/filter/tile_axis.cuh"

namespace headrace::linear {

inline constexpr int kMostAxes = 8;
inline constexpr int kMostPasses = 3;
inline constexpr int kBrickThreads = 256;

enum class Weighting : UInt8 {
  box,        // a pass for each axis, with weights of 1 and a divisor
  separable,  // a pass for each axis, each with its own weights
  dense,      // one pass, with a weight for each place in the window; those of 0 are left out
};

// NOLINTBEGIN(*-avoid-c-arrays): NVRTC has no std::array

/// A brick in shared memory, before or after a pass. It is also a matrix, whose columns are the
/// axes from BrickLayout::split on.
struct Layer {
  int start = 0;  // in bytes
  int rows = 1;
  int columns = 1;
  int pitch = 1;
  int lanes = 1;  // the threads that share a row, when it is copied
  int count[kMostAxes] = {};
  int stride[kMostAxes] = {};
};

/// How a block of threads lays out its brick. Nothing but ints, so that it prints as source code.
struct BrickLayout {
  int rank = 0;
  int split = 0;
  int has_outside = 0;
  int passes = 0;
  int pass_axis[kMostPasses] = {};
  Layer layers[kMostPasses + 1] = {};

  // A large window is applied in pieces, each a range of its weights that crosses no multiple of
  // `weights_per_span`.
  int piece[kMostAxes] = {};
  int weights = 0;
  int weights_per_piece = 0;
  int weights_per_span = 0;

  // In bytes. The weights come first.
  int input_table = 0;
  int result_table = 0;
  int bytes = 0;
};

/// Divides a block's number by a multiplication.
struct BlockDivisor {
  unsigned value = 1;
  UInt64 multiplier = ((UInt64{1} << 63U) / value) + 1;
};

/// The argument of a launch.
struct BrickLaunch {
  const void* input = nullptr;
  const void* weights = nullptr;
  void* result = nullptr;
  double outside = 0;
  double divisor[kMostPasses] = {};
  double reciprocal[kMostPasses] = {};
  TileAxis axes[kMostAxes] = {};
  // Along an axis, a block's brick is number blockIdx.x / block_stride % bricks.
  BlockDivisor block_stride[kMostAxes] = {};
  BlockDivisor bricks[kMostAxes] = {};
  BrickLayout layout;
};

// NOLINTEND(*-avoid-c-arrays)

/// Where a run starts, by `stride`. Runs are numbered by their lines first, and then along them.
template <int kUnrolled = 1>
HEADRACE_INLINE int start_of_run(int rank, unsigned run, int length, int along, const int* count,
                                 const int* stride) {
  unsigned offset = 0;
#ifdef __CUDACC__
#pragma unroll kUnrolled
#endif
  for (int axis = rank - 1; axis >= 0; --axis) {
    if (axis == along) continue;
    offset += run % count[axis] * stride[axis];
    run /= count[axis];
  }
  return static_cast<int>(offset + (run * length * stride[along]));
}

}  // namespace headrace::linear

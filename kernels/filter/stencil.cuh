#pragma once

// Each block of threads gathers a brick of the input into shared memory, with its borders and in
// the working type, filters it there along up to three axes, and scatters the result.
//
// The layout is either an argument or a constant of the generated source. As a constant it unrolls
// the loops and removes the divisions.

#include "kernels/filter/brick_copy.cuh"
#include "kernels/filter/slide.cuh"

namespace headrace::linear {

/// `Build` is generated: it names the types and the other constants, and gives the layout.
template <class Build>
class BrickFilter {
 public:
  HEADRACE_INLINE BrickFilter(const BrickLaunch& launch, char* shared)
      : launch_(launch), shared_(shared) {}

  HEADRACE_INLINE void run() const {
    const bool is_whole = layout().weights_per_piece == layout().weights;
    for (int first = 0, count = 0; first < layout().weights; first += count) {
      const int rest_of_span = layout().weights_per_span - (first % layout().weights_per_span);
      count = is_whole ? layout().weights : min(layout().weights_per_piece, rest_of_span);
      fill_table(layout().input_table, staged(), [&](int axis, int position) {
        const TileAxis& along = launch_.axes[axis];
        if (!is_whole) position += piece_start(first, axis);
        // A brick that overhangs the tile repeats the last element that any result needs.
        return along.input_offset(min(position, along.count + along.size - 2));
      });
      __syncthreads();
      start_gather<typename Build::Gathered>(
          staged(), at<int>(layout().input_table), static_cast<const Build::In*>(launch_.input),
          at<Held>(staged().start), layout().has_outside, static_cast<Held>(launch_.outside));
      stage_weights(first, count);
      if (first == 0) fill_result_table();
      finish_copies();
      __syncthreads();
      filter(first == 0, count);
    }
    scatter<typename Build::Scattered>(finished(), at<int>(layout().result_table),
                                       at<Held>(finished().start),
                                       static_cast<Build::Out*>(launch_.result));
  }

 private:
  using Held = Build::Held;
  using Sum = Build::Sum;
  static constexpr Weighting kWeighting = Build::kWeighting;
  static constexpr int kRun = Build::kRun;
  static constexpr int kUnrolled = Build::kIsLayoutConstant ? kMostAxes : 1;

  HEADRACE_INLINE const BrickLayout& layout() const { return Build::layout(launch_); }
  template <class T>
  HEADRACE_INLINE T* at(int byte) const {
    return reinterpret_cast<T*>(shared_ + byte);
  }
  HEADRACE_INLINE const Layer& staged() const { return layout().layers[0]; }
  HEADRACE_INLINE const Layer& finished() const { return layout().layers[layout().passes]; }

  /// The position of the brick's first result.
  HEADRACE_INLINE int corner(int axis) const {
    const auto quotient = [](UInt64 number, const BlockDivisor& divisor) -> unsigned {
      return __umul64hi(2 * number, divisor.multiplier);
    };
    const BlockDivisor& bricks = launch_.bricks[axis];
    const unsigned passed = quotient(blockIdx.x, launch_.block_stride[axis]);
    return (passed - (quotient(passed, bricks) * bricks.value)) * finished().count[axis];
  }

  HEADRACE_INLINE int piece_start(int first_weight, int axis) const {
#pragma unroll 1
    for (int inner = layout().rank - 1; inner > axis; --inner) {
      first_weight /= launch_.axes[inner].size;
    }
    return first_weight % launch_.axes[axis].size;
  }

  /// Writes the offset in a tile of each of a layer's rows, and then of each of its columns.
  template <class Offset>
  HEADRACE_INLINE void fill_table(int table, const Layer& layer, Offset offset_of) const {
#pragma unroll 1
    for (unsigned entry = threadIdx.x; entry < layer.rows + layer.columns; entry += kBrickThreads) {
      const bool is_row = entry < layer.rows;
      unsigned rest = is_row ? entry : entry - layer.rows;
      int total = 0;
#pragma unroll kUnrolled
      for (int axis = layout().rank - 1; axis >= 0; --axis) {
        if (is_row != (axis < layout().split)) continue;
        const int offset = offset_of(axis, corner(axis) + (rest % layer.count[axis]));
        total = offset < 0 || total < 0 ? kNowhere : total + offset;
        rest /= layer.count[axis];
      }
      at<int>(table)[entry] = total;
    }
  }

  HEADRACE_INLINE void fill_result_table() const {
    fill_table(layout().result_table, finished(), [&](int axis, int position) {
      const TileAxis& along = launch_.axes[axis];
      return position < along.count ? position * along.result_stride : kNowhere;
    });
  }

  HEADRACE_INLINE void stage_weights(int first, int count) const {
    if constexpr (kWeighting != Weighting::box) {
      const Sum* weights = static_cast<const Sum*>(launch_.weights) + first;
#pragma unroll 1
      for (int i = threadIdx.x; i < count; i += kBrickThreads) {
        start_copy(at<Sum>(0) + i, weights + i);
      }
    }
  }

  HEADRACE_INLINE void filter(bool is_first_piece, int piece_weights) const {
    const Sum* weights = at<Sum>(0);
#pragma unroll kUnrolled
    for (int pass = 0; pass < layout().passes; ++pass) {
      const int taps = min(layout().piece[layout().pass_axis[pass]], piece_weights);
      const int rows = kWeighting == Weighting::dense ? piece_weights / taps : 1;
      filter_pass(pass, is_first_piece, weights, rows, taps);
      weights += taps;
      __syncthreads();
    }
  }

  /// A thread makes kRun consecutive results of a line. Its neighbours take the neighbouring lines.
  HEADRACE_INLINE void filter_pass(int pass, bool is_first_piece, const Sum* weights, int rows,
                                   int taps) const {
    const int along = layout().pass_axis[pass];
    const Layer& from = layout().layers[pass];
    const Layer& to = layout().layers[pass + 1];
#pragma unroll 1
    for (unsigned run = threadIdx.x; run < to.rows * to.columns / kRun; run += kBrickThreads) {
      const Held* line = at<Held>(from.start) + start_of(run, along, to.count, from.stride);
      Held* results = at<Held>(to.start) + start_of(run, along, to.count, to.stride);
      Sum sums[kRun];
#pragma unroll
      for (int i = 0; i < kRun; ++i) sums[i] = is_first_piece ? 0 : results[i * to.stride[along]];
#pragma unroll Build::kRowsUnrolled
      for (int row = 0; row < rows; ++row) {
        const int shift =
            kWeighting == Weighting::dense ? start_of(row, along, layout().piece, from.stride) : 0;
        slide<kWeighting, kUnrolled>(sums, line + shift, from.stride[along], weights + (row * taps),
                                     taps);
      }
      if (kWeighting == Weighting::box && launch_.divisor[pass] != 1) {
        divide<Sum>(sums, launch_.divisor[pass], launch_.reciprocal[pass]);
      }
#pragma unroll
      for (int i = 0; i < kRun; ++i) results[i * to.stride[along]] = static_cast<Held>(sums[i]);
    }
  }

  HEADRACE_INLINE int start_of(unsigned run, int along, const int* count, const int* stride) const {
    return start_of_run<kUnrolled>(layout().rank, run, kRun, along, count, stride);
  }

  const BrickLaunch& launch_;
  char* shared_;
};

}  // namespace headrace::linear

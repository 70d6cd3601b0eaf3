#pragma once

// Each block of threads gathers a brick of the input into shared memory, with its borders and in
// the working type, filters it there along up to three axes, and scatters the result.
//
// The layout is either an argument or a constant of the generated source. As a constant it unrolls
// the loops and removes the divisions.

#include "kernels/filter/brick.cuh"
#include "kernels/filter/slide.cuh"
#include "kernels/scalar/cast.cuh"

namespace headrace::linear {

template <Weighting kWeighting, int kRun, class In, class Held, class Sum, class Out>
class BrickFilter {
 public:
  HEADRACE_INLINE BrickFilter(const BrickLaunch& launch, const BrickLayout& layout, char* shared)
      : launch_(launch), layout_(layout), shared_(shared) {}

  HEADRACE_INLINE void run() const {
    const bool is_whole = layout_.weights_per_piece == layout_.weights;
    for (int first = 0, count = 0; first < layout_.weights; first += count) {
      const int rest_of_span = layout_.weights_per_span - (first % layout_.weights_per_span);
      count = is_whole ? layout_.weights : min(layout_.weights_per_piece, rest_of_span);
      fill_table(layout_.input_table, staged(), [&](int axis, int position) {
        const TileAxis& along = launch_.axes[axis];
        if (!is_whole) position += piece_start(first, axis);
        // A brick that overhangs the tile repeats the last element that any result needs.
        return along.input_offset(min(position, along.count + along.size - 2));
      });
      __syncthreads();
      gather();
      stage_weights(first, count);
      if (first == 0) fill_result_table();
      finish_copies();
      __syncthreads();
      filter(first == 0, count);
    }
    scatter();
  }

 private:
  // A row's and a column's add up to a negative number if either is this, since no tile is larger.
  static constexpr int kNowhere = -(1 << 30);

  template <class T>
  HEADRACE_INLINE T* at(int byte) const {
    return reinterpret_cast<T*>(shared_ + byte);
  }
  HEADRACE_INLINE const Layer& staged() const { return layout_.layers[0]; }
  HEADRACE_INLINE const Layer& finished() const { return layout_.layers[layout_.passes]; }

  HEADRACE_INLINE int piece_start(int first_weight, int axis) const {
    for (int inner = layout_.rank - 1; inner > axis; --inner) {
      first_weight /= launch_.axes[inner].size;
    }
    return first_weight % launch_.axes[axis].size;
  }

  /// Writes the offset in a tile of each of a layer's rows, and then of each of its columns.
  template <class Offset>
  HEADRACE_INLINE void fill_table(int table, const Layer& layer, Offset offset_of) const {
    for (unsigned entry = threadIdx.x; entry < layer.rows + layer.columns; entry += kBrickThreads) {
      const bool is_row = entry < layer.rows;
      unsigned rest = is_row ? entry : entry - layer.rows;
      int total = 0;
#pragma unroll
      for (int axis = layout_.rank - 1; axis >= 0; --axis) {
        if (is_row != (axis < layout_.split)) continue;
        const unsigned brick = blockIdx.x / launch_.block_stride[axis] % launch_.bricks[axis];
        const int offset =
            offset_of(axis, (brick * finished().count[axis]) + (rest % layer.count[axis]));
        total = offset < 0 || total < 0 ? kNowhere : total + offset;
        rest /= layer.count[axis];
      }
      at<int>(table)[entry] = total;
    }
  }

  HEADRACE_INLINE void fill_result_table() const {
    fill_table(layout_.result_table, finished(), [&](int axis, int position) {
      const TileAxis& along = launch_.axes[axis];
      return position < along.count ? position * along.result_stride : kNowhere;
    });
  }

  /// An element of a layer, and its offset in the tile.
  struct Place {
    Held* held;
    int offset;
  };

  HEADRACE_INLINE Place place_of(unsigned element, const Layer& layer, int table) const {
    const unsigned row = element / layer.columns;
    const unsigned column = element % layer.columns;
    return {at<Held>(layer.start) + (row * layer.pitch) + column,
            at<int>(table)[row] + at<int>(table)[layer.rows + column]};
  }

  HEADRACE_INLINE void gather() const {
    constexpr int kInFlight = 8;
    const auto* input = static_cast<const In*>(launch_.input);
    const unsigned elements = staged().rows * staged().columns;
#pragma unroll
    for (unsigned done = 0; done < elements; done += kInFlight * kBrickThreads) {
      Place places[kInFlight];
      In values[kInFlight];
      const auto for_each = [&](auto action) {
#pragma unroll
        for (int i = 0; i < kInFlight; ++i) {
          const unsigned element = done + (i * kBrickThreads) + threadIdx.x;
          __builtin_assume(threadIdx.x < kBrickThreads);
          if (element < elements) action(element, places[i], values[i]);
        }
      };
      const auto is_inside = [&](Place place) { return !layout_.has_outside || place.offset >= 0; };
      for_each([&](unsigned element, Place& place, In&) {
        place = place_of(element, staged(), layout_.input_table);
      });
      for_each([&](unsigned, Place place, In& value) {
        if (!is_inside(place)) return;
        if constexpr (kSame<In, Held>) {
          start_copy(place.held, input + place.offset);
        } else {
          value = input[place.offset];
        }
      });
      for_each([&](unsigned, Place place, In& value) {
        if (!is_inside(place)) {
          *place.held = static_cast<Held>(launch_.outside);
        } else if constexpr (!kSame<In, Held>) {
          *place.held = scalar::cast<Held>(value);
        }
      });
    }
  }

  HEADRACE_INLINE void stage_weights(int first, int count) const {
    if constexpr (kWeighting != Weighting::box) {
      const Sum* weights = static_cast<const Sum*>(launch_.weights) + first;
      for (int i = threadIdx.x; i < count; i += kBrickThreads) {
        start_copy(at<Sum>(0) + i, weights + i);
      }
    }
  }

  HEADRACE_INLINE void filter(bool is_first_piece, int piece_weights) const {
    const Sum* weights = at<Sum>(0);
#pragma unroll
    for (int pass = 0; pass < layout_.passes; ++pass) {
      const int taps = min(layout_.piece[layout_.pass_axis[pass]], piece_weights);
      const int rows = kWeighting == Weighting::dense ? piece_weights / taps : 1;
      filter_pass(pass, is_first_piece, weights, rows, taps);
      weights += taps;
      __syncthreads();
    }
  }

  /// A thread makes kRun consecutive results of a line. Its neighbours take the neighbouring lines.
  HEADRACE_INLINE void filter_pass(int pass, bool is_first_piece, const Sum* weights, int rows,
                                   int taps) const {
    const int along = layout_.pass_axis[pass];
    const Layer& from = layout_.layers[pass];
    const Layer& to = layout_.layers[pass + 1];
#pragma unroll 1
    for (unsigned run = threadIdx.x; run < to.rows * to.columns / kRun; run += kBrickThreads) {
      const Held* line = at<Held>(from.start) + start_of_run(run, along, to.count, from.stride);
      Held* results = at<Held>(to.start) + start_of_run(run, along, to.count, to.stride);
      Sum sums[kRun];
#pragma unroll
      for (int i = 0; i < kRun; ++i) sums[i] = is_first_piece ? 0 : results[i * to.stride[along]];
      for (int row = 0; row < rows; ++row) {
        const int shift = kWeighting == Weighting::dense
                              ? start_of_run(row, along, layout_.piece, from.stride)
                              : 0;
        slide<kWeighting>(sums, line + shift, from.stride[along], weights + (row * taps), taps);
      }
      if (kWeighting == Weighting::box && launch_.divisor[pass] != 1) {
        divide<Sum>(sums, launch_.divisor[pass], launch_.reciprocal[pass]);
      }
#pragma unroll
      for (int i = 0; i < kRun; ++i) results[i * to.stride[along]] = static_cast<Held>(sums[i]);
    }
  }

  HEADRACE_INLINE int start_of_run(unsigned run, int along, const int* count,
                                   const int* stride) const {
    int offset = 0;
#pragma unroll
    for (int axis = layout_.rank - 1; axis >= 0; --axis) {
      if (axis == along) continue;
      offset += run % count[axis] * stride[axis];
      run /= count[axis];
    }
    return offset + (run * kRun * stride[along]);
  }

  HEADRACE_INLINE void scatter() const {
    const unsigned elements = finished().rows * finished().columns;
#pragma unroll
    for (unsigned done = 0; done < elements; done += kBrickThreads) {
      __builtin_assume(threadIdx.x < kBrickThreads);
      if (done + threadIdx.x >= elements) break;
      const Place place = place_of(done + threadIdx.x, finished(), layout_.result_table);
      const Held value = scalar::Integral<Out> ? rint(*place.held) : *place.held;
      const Out result = scalar::cast<Out>(value);
      if (place.offset >= 0) static_cast<Out*>(launch_.result)[place.offset] = result;
    }
  }

  const BrickLaunch& launch_;
  const BrickLayout& layout_;
  char* shared_;
};

}  // namespace headrace::linear

#pragma once

#include "kernels/filter/tile_axis.cuh"

namespace headrace::linear {

/// Box sums over dense tiles seen as [outer][along][inner], along the middle axis.
///
/// The axis is cut into spans of the window's size, so each window is the end of one span and the
/// start of the next: two running sums that hold nothing from outside it. Spans are counted from
/// the array's start, and afresh each time that a tile wraps round, so the tiling cannot show.
struct LongBox {
  const void* input = nullptr;
  void* result = nullptr;
  double* suffixes = nullptr;  // one for each result
  TileAxis along;
  Index result_start = 0;
  Index first_span = 0;
  Index spans = 0;  // that a line of the tile touches
  Index outer = 0;
  Index input_line = 0;  // elements from one index of the outer axis to the next
  double outside = 0;
  double divisor = 1;

  [[nodiscard]] HEADRACE_INLINE Index spans_per_turn() const {
    return (along.extent + along.size - 1) / along.size;
  }

  /// Computes a span of kLanes neighbouring lines, loading kBatch positions before it uses any.
  template <class T, int kLanes, int kBatch>
  HEADRACE_INLINE void walk(Index outer_index, Index span_number, Index inner_index) const {
    const Index span = first_span + span_number;
    const Index turn = (span < 0 ? span + 1 - spans_per_turn() : span) / spans_per_turn();
    const Index turn_start = (turn * along.extent) - result_start;
    const Index start = turn_start + ((span - (turn * spans_per_turn())) * along.size);
    const Index low = start > 0 ? start : 0;
    const Index high = least(least(start + along.size, turn_start + along.extent), along.count);

    const T* line = static_cast<const T*>(input) + (outer_index * input_line) + inner_index;
    const Index stride = along.result_stride;
    const Index base = (outer_index * along.count * stride) + inner_index;
    double* kept = suffixes + base;
    T* results = static_cast<T*>(result) + base;

    const Index last = start + along.size - 1;
    scan<T, kLanes, kBatch>(
        line, last, last - low + 1, -1, [](Index /*position*/, int /*lane*/) { return 0.0; },
        [&](Index position, int lane, double sum) {
          if (position < high) kept[(position * stride) + lane] = sum;
        });
    for (int lane = 0; lane < kLanes && start == low; ++lane) {
      results[(low * stride) + lane] = static_cast<T>(kept[(low * stride) + lane] / divisor);
    }
    const auto place = [&](Index end, int lane) {
      return ((end + 1 - along.size) * stride) + lane;
    };
    const Index lowest_end = low + along.size - 1;
    scan<T, kLanes, kBatch>(
        line, last + 1, high - start - 1, 1,
        [&](Index end, int lane) { return end >= lowest_end ? kept[place(end, lane)] : 0.0; },
        [&](Index end, int lane, double sum) {
          if (end >= lowest_end) results[place(end, lane)] = static_cast<T>(sum / divisor);
        });
  }

 private:
  static HEADRACE_INLINE Index least(Index a, Index b) { return a < b ? a : b; }

  /// Gives `use` the running sum at each of `count` positions, plus what `extra` has for it.
  template <class T, int kLanes, int kBatch, class Extra, class Use>
  HEADRACE_INLINE void scan(const T* line, Index position, Index count, int step, Extra extra,
                            Use use) const {
    // NOLINTBEGIN(*-avoid-c-arrays): NVRTC has no std::array
    double sums[kLanes] = {};
    for (; count > 0; count -= kBatch, position += Index{step} * kBatch) {
      int offsets[kBatch];
      T values[kBatch][kLanes];
      double extras[kBatch][kLanes];
      // NOLINTEND(*-avoid-c-arrays)
      const auto at = [&](int i) { return position + (step * least(i, count - 1)); };
      for (int i = 0; i < kBatch; ++i) offsets[i] = along.input_offset(at(i));
      for (int i = 0; i < kBatch; ++i) {
        for (int lane = 0; lane < kLanes; ++lane) {
          values[i][lane] = offsets[i] < 0 ? static_cast<T>(outside) : line[offsets[i] + lane];
          extras[i][lane] = extra(at(i), lane);
        }
      }
      for (int i = 0; i < kBatch; ++i) {
        for (int lane = 0; lane < kLanes && i < count; ++lane) {
          sums[lane] += values[i][lane];
          use(at(i), lane, sums[lane] + extras[i][lane]);
        }
      }
    }
  }
};

#ifdef __CUDACC__
template <class T>
HEADRACE_INLINE void walk_thread(const LongBox& box) {
  const unsigned thread = (blockIdx.x * blockDim.x) + threadIdx.x;
  const unsigned inner = box.along.result_stride;
  const auto spans = static_cast<unsigned>(box.spans);
  const unsigned outer = thread / inner / spans;
  if (outer < box.outer) box.walk<T, 1, 8>(outer, thread / inner % spans, thread % inner);
}
#endif

}  // namespace headrace::linear

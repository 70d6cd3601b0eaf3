#pragma once

#include "kernels/filter/tile_axis.cuh"
#include "kernels/scalar/cast.cuh"

namespace headrace::linear {

/// Box sums over dense tiles seen as [outer][along][inner], along the middle axis.
///
/// The axis is cut into spans of the window's size, so each window is the end of one span and the
/// start of the next: two running sums that hold nothing from outside it. Spans are counted from
/// the array's start, and afresh each time that a tile wraps round, so the tiling cannot show.
struct LongBox {
  /// By position in the tile: where a span starts, and which of its results the tile has.
  struct Span {
    Index start;
    Index low;
    Index high;
  };

  const void* input = nullptr;
  void* result = nullptr;
  double* suffixes = nullptr;  // for each result, the sum of its window's part of its own span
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

  [[nodiscard]] HEADRACE_INLINE Span span(Index number) const {
    const auto least = [](Index a, Index b) { return a < b ? a : b; };
    number += first_span;
    const Index turn = (number < 0 ? number + 1 - spans_per_turn() : number) / spans_per_turn();
    const Index turn_start = (turn * along.extent) - result_start;
    const Index start = turn_start + ((number - (turn * spans_per_turn())) * along.size);
    return {start, start > 0 ? start : 0,
            least(least(start + along.size, turn_start + along.extent), along.count)};
  }
};

template <class T>
HEADRACE_INLINE T mean_of(double sum, double divisor) {
  // Adding this rounds to a whole number, with no call on any processor.
  constexpr double kShift = 0x1.8p52;
  const double mean = sum / divisor;
  return scalar::cast<T>(Integer<T> ? (mean + kShift) - kShift : mean);
}

#ifdef __CUDACC__
/// Gives `use` the running sum at each of `count` positions, plus what `extra` has for it. Several
/// loads are in flight at once.
template <class T, class Extra, class Use>
HEADRACE_INLINE void scan(const LongBox& box, const T* line, int position, int count, int step,
                          Extra extra, Use use) {
  constexpr int kBatch = 8;
  double sum = 0;
  for (; count > 0; count -= kBatch, position += step * kBatch) {
    const auto at = [&](int i) { return position + (step * min(i, count - 1)); };
    int offsets[kBatch];
    T values[kBatch];
    double extras[kBatch];
    for (int i = 0; i < kBatch; ++i) offsets[i] = box.along.input_offset(at(i));
    for (int i = 0; i < kBatch; ++i) {
      values[i] = line[max(offsets[i], 0)];
      extras[i] = extra(at(i));
    }
#pragma unroll
    for (int i = 0; i < kBatch; ++i) {
      sum += offsets[i] < 0 ? box.outside : values[i];
      if (i < count) use(at(i), sum + extras[i]);
    }
  }
}

/// A thread computes one span of one line.
template <class T>
HEADRACE_INLINE void walk_span(const LongBox& box) {
  const unsigned thread = (blockIdx.x * blockDim.x) + threadIdx.x;
  const int stride = box.along.result_stride;
  const auto spans = static_cast<unsigned>(box.spans);
  const unsigned outer = thread / stride / spans;
  if (outer >= box.outer) return;
  const LongBox::Span span = box.span(thread / stride % spans);
  const int size = box.along.size;
  const T* line = static_cast<const T*>(box.input) + (outer * box.input_line) + (thread % stride);
  const unsigned base = (outer * box.along.count * stride) + (thread % stride);
  double* suffixes = box.suffixes + base;
  const auto finish = [&](int position, double sum) {
    static_cast<T*>(box.result)[base + (position * stride)] = mean_of<T>(sum, box.divisor);
  };

  const int last = span.start + size - 1;
  scan(
      box, line, last, last - span.low + 1, -1, [](int /*position*/) { return 0.0; },
      [&](int position, double sum) {
        if (position < span.high) suffixes[position * stride] = sum;
        if (position == span.start) finish(position, sum);
      });
  // Here a position is a window's last.
  const auto is_wanted = [&](int end) { return end + 1 - size >= span.low; };
  scan(
      box, line, last + 1, span.high - span.start - 1, 1,
      [&](int end) { return is_wanted(end) ? suffixes[(end + 1 - size) * stride] : 0.0; },
      [&](int end, double sum) {
        if (is_wanted(end)) finish(end + 1 - size, sum);
      });
}
#endif

}  // namespace headrace::linear

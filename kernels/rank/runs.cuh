#pragma once

#include "kernels/rank/frame.cuh"

namespace headrace::ranking {

/// Which of a window's elements to take, counted from the least: the one so many percent of the
/// way up, and then `offset` further. A negative offset counts from the end instead.
struct Rank {
  double percent = 0;
  Index offset = 0;

  /// Within bounds whatever the count, which a file may decide.
  [[nodiscard]] HEADRACE_INLINE Index among(Index count) const {
    const auto part = static_cast<Index>(static_cast<double>(count) * percent / 100);
    return greater<Index>(0, lesser(count - 1, offset + (offset < 0 ? count : part)));
  }
};

/// Neighbours along a row of a footprint.
struct alignas(16) Run {
  UInt32 key;      // from the window's corner
  UInt32 element;  // from the footprint's
  UInt32 length;
};

/// A footprint of any size, which need not be known before the launch.
struct Runs {
  struct alignas(Run) Totals {
    UInt32 runs;
    UInt32 elements;
  };

  const UInt8* footprint;
  const double* heights;  // or null
  Totals* totals;
  Run* list;
  UInt32 volume;  // of the footprint's box
  Rank rank;

  /// The run that starts at an element of the footprint, which is empty if none does.
  [[nodiscard]] HEADRACE_INLINE Run starting_at(UInt32 element, const Frame& frame,
                                                int dimensions) const {
    const UInt32 width = frame.axes[dimensions - 1].size;
    const UInt32 column = element % width;
    Run run{0, element, 0};
    if (column > 0 && footprint[element - 1] != 0) return run;
    while (column + run.length < width && footprint[element + run.length] != 0) ++run.length;
    for (int i = dimensions - 1; i >= 0; --i) {
      run.key += element % frame.axes[i].size * frame.axes[i].key_stride;
      element /= frame.axes[i].size;
    }
    return run;
  }
};

}  // namespace headrace::ranking

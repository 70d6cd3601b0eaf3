#pragma once

#include "kernels/filter/border.cuh"

namespace headrace::linear {

/// One axis of a launch's dense tiles. The result at `position` has the window of `size` elements
/// that starts at that position.
struct TileAxis {
  static constexpr int kOutside = -1;

  Index first = 0;  // the array's index at position 0, which may lie past its edge
  Index input_start = 0;
  Index extent = 0;
  int count = 1;  // of results
  int size = 1;
  int input_stride = 0;
  int result_stride = 0;
  Border border = Border::wrap;

  /// Where the input tile holds the element at `position`, or kOutside in a constant border.
  [[nodiscard]] HEADRACE_INLINE int input_offset(Index position) const {
    const Index index = first + position;
    if (border == Border::constant && (index < 0 || index >= extent)) return kOutside;
    return static_cast<int>(index_within(border, index, extent) - input_start) * input_stride;
  }
};

}  // namespace headrace::linear

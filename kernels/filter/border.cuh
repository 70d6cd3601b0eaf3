#pragma once

#include "kernels/common/types.cuh"

namespace headrace {

/// How an array continues past its edges, by scipy.ndimage's names.
enum class Border : UInt8 {
  reflect,   // c b a | a b c | c b a
  mirror,    //   c b | a b c | b a
  nearest,   //   a a | a b c | c c
  wrap,      // a b c | a b c | a b c
  constant,  //   k k | a b c | k k
};

/// Where a tile holds the element at `index`, which may lie past either edge of an axis of
/// `extent`. A wrapped tile is filled past the edges; a constant border has no element to find.
HEADRACE_INLINE Index index_within(Border border, Index index, Index extent) {
  if (border == Border::wrap || (index >= 0 && index < extent)) return index;
  if (border == Border::nearest || extent == 1) return index < 0 ? 0 : extent - 1;
  const Index repeats_edge = border == Border::reflect ? 1 : 0;
  const Index period = 2 * (extent - 1 + repeats_edge);
  Index phase = index < 0 ? -index - repeats_edge : index;
  if (phase >= period) phase %= period;
  return phase < extent ? phase : period - repeats_edge - phase;
}

}  // namespace headrace

#pragma once

// Bytes are their own sketches. Tensor cores multiply them exactly, and twice as fast as float16,
// so they need no centre, scale or tolerance, and their biases are integers.

#include "kernels/knn/sketch_layout.cuh"

namespace headrace::knn {

/// Returns the vector's squared length.
template <bool kIsQuery>
HEADRACE_INLINE int copy_bytes(const SketchedVector<Element, kIsQuery>& vector) {
  int squares = 0;
  vector.store([&](Element x, int /*place*/) {
    squares += x * x;
    return x;
  });
  return team_sum(squares, kSketchLanes);
}

extern "C" __global__ void sketch_queries(const __grid_constant__ Round round) {
  const SketchedVector<Element, true> vector(round);
  const int squares = copy_bytes(vector);
  if (threadIdx.x % kSketchLanes != 0 || vector.number >= round.query_count) return;
  const double least = kMetric == Metric::l2 || squares == 0 ? 0 : -scalar::infinity();
  round.sieve.gates[vector.number] =
      kMetric == Metric::l2 ? Gate{least, squares / 2.0, 0.5, 0} : Gate{least, 0, 1, 0};
}

extern "C" __global__ void sketch_rows(const __grid_constant__ Round round) {
  const SketchedVector<Element, false> vector(round);
  const int squares = copy_bytes(vector);
  if (threadIdx.x % kSketchLanes != 0) return;
  static_cast<int*>(round.sieve.biases)[vector.number] = kMetric == Metric::l2 ? -(squares / 2) : 0;
}

}  // namespace headrace::knn

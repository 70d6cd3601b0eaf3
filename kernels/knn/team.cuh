#pragma once

// Follows `using Element`, `kMetric` and `kPack`, which divides the dimension.

#include "kernels/knn/round.cuh"

namespace headrace::knn {

template <int kCount>
struct alignas(kCount * sizeof(Element)) PackOf {
  Element elements[kCount];
};
using Pack = PackOf<kPack>;

/// The sum over a team: a power of two of neighbouring lanes. The whole warp takes part.
template <class T>
HEADRACE_INLINE T team_sum(T x, int lanes) {
  for (int gap = lanes / 2; gap > 0; gap /= 2) x += __shfl_xor_sync(~0U, x, gap);
  return x;
}

HEADRACE_INLINE double squared_length(const Element* vector, int dimension, int lanes) {
  double sum = 0;
  for (int i = threadIdx.x % lanes; i < dimension / kPack; i += lanes) {
    const Pack pack = reinterpret_cast<const Pack*>(vector)[i];
#pragma unroll
    for (const Element element : pack.elements) {
      const auto x = scalar::cast<double>(element);
      sum += x * x;
    }
  }
  return team_sum(sum, lanes);
}

}  // namespace headrace::knn

#pragma once

#include "kernels/scalar/cast.cuh"

namespace headrace {

/// Adds `count` dense arrays of partial sums and the carried one, if any, and rounds once. A
/// complex number counts as two elements.
struct PartialSums {
  const void* parts;
  const void* carried;
  void* to;
  Index count;
  Index elements;
};

#ifdef __CUDACC__
/// A column of threads for each element.
template <class Sum, class To>
HEADRACE_INLINE void add_partial_sums(const PartialSums& sums) {
  extern __shared__ double totals[];
  const Index at = (Index{blockIdx.x} * blockDim.x) + threadIdx.x;
  double total = 0;
  if (at < sums.elements) {
#pragma unroll 8
    for (Index part = threadIdx.y; part < sums.count; part += blockDim.y) {
      total += static_cast<const Sum*>(sums.parts)[(part * sums.elements) + at];
    }
  }
  totals[(threadIdx.y * blockDim.x) + threadIdx.x] = total;
  __syncthreads();
  if (at >= sums.elements || threadIdx.y > 0) return;
  for (unsigned row = 1; row < blockDim.y; ++row) total += totals[(row * blockDim.x) + threadIdx.x];
  if (sums.carried != nullptr) total += static_cast<const Sum*>(sums.carried)[at];
  static_cast<To*>(sums.to)[at] = scalar::cast<To>(total);
}

#define HEADRACE_ADD_SUMS(name, Sum, To)                                      \
  extern "C" __global__ void name(const __grid_constant__ PartialSums sums) { \
    add_partial_sums<Sum, To>(sums);                                          \
  }
HEADRACE_ADD_SUMS(sums_to_float16, float, Half)
HEADRACE_ADD_SUMS(sums_to_bfloat16, float, BFloat16)
HEADRACE_ADD_SUMS(sums_to_float32, float, float)
HEADRACE_ADD_SUMS(sums_to_float64, double, double)
#endif

}  // namespace headrace

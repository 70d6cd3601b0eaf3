#pragma once

// Products with so little to reuse that only memory matters: few results, or a very short k.
// Follows `using T = ...` and `using Sum = ...`. Some lanes share each result, and read its row and
// column straight from memory.

#include "kernels/matmul/multiply_add.cuh"
#include "kernels/matmul/thin_layout.cuh"

namespace headrace {

struct ThinLine {
  HEADRACE_INLINE ThinLine(const ThinSide& side, unsigned line)
      : start(static_cast<const T*>(side.values) + (blockIdx.y * side.stride) +
              (line * side.line_step)),
        step(side.k_step),
        conjugated(side.conjugated) {}

  HEADRACE_INLINE Sum operator[](unsigned k) const {
    const Sum value = scalar::cast<Sum>(start[k * step]);
    return conjugated ? scalar::conjugate(value) : value;
  }

  const T* start;
  unsigned step;
  bool conjugated;
};

/// Loads come in runs, which keeps enough of them in flight.
template <unsigned kRun>
HEADRACE_INLINE void add_runs(Sum& sum, const ThinLine& a, const ThinLine& b, unsigned& k,
                              unsigned end, unsigned lanes) {
#pragma unroll 1
  for (; k + ((kRun - 1) * lanes) < end; k += kRun * lanes) {
    Sum left[kRun];
    Sum right[kRun];
#pragma unroll
    for (unsigned i = 0; i < kRun; ++i) {
      left[i] = a[k + (i * lanes)];
      right[i] = b[k + (i * lanes)];
    }
    Sum run{};
#pragma unroll
    for (unsigned i = 0; i < kRun; ++i) multiply_add(run, left[i], right[i]);
    sum = scalar::add(sum, run);
  }
}

extern "C" __global__ void __launch_bounds__(ThinProduct::kMostThreads)
    thin_product(const __grid_constant__ ThinProduct product) {
  __shared__ Sum shared[ThinProduct::kMostThreads];
  const bool along_x = product.lanes_along_x;
  const unsigned lanes = along_x ? blockDim.x : blockDim.y;
  const unsigned lane = along_x ? threadIdx.x : threadIdx.y;
  const unsigned result =
      along_x ? (blockIdx.x * blockDim.y) + threadIdx.y : (blockIdx.x * blockDim.x) + threadIdx.x;
  Sum sum{};
  if (result < product.results) {
    const ThinLine a(product.a, result / product.columns);
    const ThinLine b(product.b, result % product.columns);
    unsigned k = lane;
    add_runs<8>(sum, a, b, k, product.k, lanes);
    add_runs<3>(sum, a, b, k, product.k, lanes);
    add_runs<2>(sum, a, b, k, product.k, lanes);
    add_runs<1>(sum, a, b, k, product.k, lanes);
  }
  Sum* mine = &shared[(threadIdx.y * blockDim.x) + threadIdx.x];
  for (unsigned half = lanes / 2; half > 0; half /= 2) {
    if (lane >= half && lane < 2 * half) *mine = sum;
    __syncthreads();
    if (lane < half) sum = scalar::add(sum, mine[half * (along_x ? 1 : blockDim.x)]);
  }
  if (lane > 0 || result >= product.results) return;
  const unsigned at = (blockIdx.y * product.results) + result;
  if (product.carried != nullptr)
    sum = scalar::add(sum, static_cast<const Sum*>(product.carried)[at]);
  if (product.rounds) {
    static_cast<T*>(product.to)[at] = scalar::cast<T>(sum);
  } else {
    static_cast<Sum*>(product.to)[at] = sum;
  }
}

}  // namespace headrace

#pragma once

#include "kernels/common/types.cuh"

namespace headrace {

struct IotaTile {
  Int64* result;
  Index start;
  Index step;
  Index count;

  HEADRACE_INLINE void write(Index at) const { result[at] = start + (at * step); }
};

#ifdef __CUDACC__
extern "C" __global__ void iota(const IotaTile tile) {
  const Index at = (blockIdx.x * blockDim.x) + threadIdx.x;
  if (at < tile.count) tile.write(at);
}
#endif

}  // namespace headrace

#pragma once

// Follows `using Element = ...` and `kRunLength`. Each thread picks one run of the result.

#include "kernels/chain/walk.cuh"
#include "kernels/sort/gather_walk.cuh"

namespace headrace {

extern "C" __global__ void __launch_bounds__(256) gather(const __grid_constant__ GatherWalk walk) {
  const UInt32 number = (blockIdx.x * blockDim.x) + threadIdx.x;
  if (number >= walk.runs) return;
  const GatherWalk::Run run = walk.run(number);
  const auto places =
      load_pack<Int32, kRunLength>(walk.places, run.first.place, walk.row_strides.place, run.count);
  Pack<Element, kRunLength> picked;
#pragma unroll
  for (int i = 0; i < kRunLength; ++i) {
    picked.lanes[i] = walk.pick<Element>(run, min(i, run.count - 1), places.lanes[i]);
  }
  store_pack(static_cast<Element*>(walk.result) + run.first.result, 1, picked, run.count);
}

}  // namespace headrace

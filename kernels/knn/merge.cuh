#pragma once

// Merges the lists of segments, a block for each query.

#include "kernels/knn/shortlist.cuh"

namespace headrace::knn {

extern "C" __global__ void merge_lists(const __grid_constant__ Merging merging) {
  extern __shared__ Neighbour room[];  // 2k
  const int k = static_cast<int>(merging.k);
  const Index start = blockIdx.x * merging.k;
  Neighbour* list = merging.lists + start;
  for (int i = threadIdx.x; i < k; i += blockDim.x) {
    list[i] = merging.carried == nullptr ? Neighbour{} : merging.carried[start + i];
  }
  for (Index segment = 0; segment < merging.segments; ++segment) {
    const Neighbour* stored = merging.stored + (segment * merging.query_count * k) + start;
    for (int i = threadIdx.x; i < k; i += blockDim.x) room[k + i] = stored[i];
    absorb(list, k, room + k, k, room);
  }
}

}  // namespace headrace::knn

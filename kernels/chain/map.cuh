#pragma once

// Follows a generated `struct Chain`. Each thread writes one pack of its values.

#include "kernels/chain/walk.cuh"

namespace headrace {

struct MapArguments {
  using Walk = ChainWalk<Chain, 1>;

  Chain::Value* result;
  Walk walk;
};

extern "C" __global__ void map(const __grid_constant__ MapArguments arguments) {
  const auto& walk = arguments.walk;
  const unsigned item = (blockIdx.x * blockDim.x) + threadIdx.x;
  if (item >= walk.kept_items) return;
  MapArguments::Walk::Offsets offsets{};
  const int count = walk.pack_size(walk.locate_kept(item, offsets));
  store_pack(arguments.result + offsets.of[Chain::kOperands], walk.row_strides[Chain::kOperands],
             walk.values(offsets, count), count);
}

}  // namespace headrace

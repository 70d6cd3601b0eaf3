#pragma once

// Follows a generated `struct Chain` and `using Reducer = ...`. Folds the chain's values.
//
// threadIdx.x runs along the row, so loads coalesce whether the row is folded or kept, and
// threadIdx.y along the other group of loops. blockIdx.y splits the fold when there are too few
// results to fill the device; each split then leaves its states for `merge`.

#include "kernels/chain/walk.cuh"
#include "kernels/reduce/lanes.cuh"

namespace headrace {

struct FoldArguments {
  // After the operands come an element's place in the result, and its position in the fold.
  using Walk = ChainWalk<Chain, 2>;
  static constexpr int kResult = Chain::kOperands;
  static constexpr int kPosition = Chain::kOperands + 1;

  FoldSink sink;
  PartialStates partial;
  Index first_position;
  Walk walk;
};

/// A pack whose loads are under way.
struct Pending {
  Chain::Loaded loaded;
  Index position;
  int count;
};

extern "C" __global__ void __launch_bounds__(kFoldThreads)
    fold(const __grid_constant__ FoldArguments arguments) {
  constexpr int kResult = FoldArguments::kResult;
  constexpr int kPosition = FoldArguments::kPosition;
  const auto& [sink, partial, first_position, walk] = arguments;
  const bool along_row = walk.row_is_folded;
  const unsigned lane = along_row ? threadIdx.x : threadIdx.y;
  const unsigned lanes = along_row ? blockDim.x : blockDim.y;
  const unsigned item =
      along_row ? (blockIdx.x * blockDim.y) + threadIdx.y : (blockIdx.x * blockDim.x) + threadIdx.x;

  Reducer::State states[Chain::kWidth] = {};
  FoldArguments::Walk::Offsets base{};
  base.of[kPosition] = first_position;
  int results = 0;
  if (item < walk.kept_items) {
    const unsigned kept_pack = walk.locate_kept(item, base);
    results = along_row ? 1 : walk.pack_size(kept_pack);
    const unsigned step = gridDim.y * lanes;
#pragma unroll 1
    for (unsigned i = (blockIdx.y * lanes) + lane; i < walk.folded_items;
         i += Chain::kAhead * step) {
      Pending pending[Chain::kAhead];
#pragma unroll
      for (int ahead = 0; ahead < Chain::kAhead; ++ahead) {
        Pending& next = pending[ahead];
        next.count = 0;
        if (i + (ahead * step) >= walk.folded_items) continue;
        auto offsets = base;
        const unsigned folded_pack = walk.locate_folded(i + (ahead * step), offsets);
        const int count = along_row ? walk.pack_size(folded_pack) : results;
        next = {walk.load(offsets, count), offsets.of[kPosition], count};
      }
#pragma unroll
      for (const auto& [loaded, position, count] : pending) {
        if (count == 0) break;
        const auto values = Chain::pack(walk.data, loaded);
#pragma unroll
        for (int v = 0; v < Chain::kWidth; ++v) {
          const Index at = position + (v * walk.row_strides[kPosition]);
          if (v < count) Reducer::add(sink.settings, states[v], values.lanes[v], at);
        }
      }
    }
  }

  if (along_row) {
#pragma unroll
    for (int v = 1; v < Chain::kWidth; ++v) Reducer::merge(sink.settings, states[0], states[v]);
  }
#pragma unroll
  for (int v = 0; v < Chain::kWidth; ++v) {
    if (along_row && v > 0) break;
    merge_lanes(sink.settings, states[v], lane, lanes, along_row ? 1 : blockDim.x);
    if (lane != 0 || v >= results) continue;
    const Index at = base.of[kResult] + (v * walk.row_strides[kResult]);
    if (gridDim.y == 1) {
      sink.deliver<Reducer>(at, states[v]);
    } else {
      static_cast<Reducer::State*>(partial.states)[(blockIdx.y * partial.results) + at] = states[v];
    }
  }
}

}  // namespace headrace

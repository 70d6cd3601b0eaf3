#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "core/device/cuda/block_size.hpp"
#include "kernels/chain/emitter.hpp"
#include "kernels/common/headers.hpp"
#include "kernels/reduce/fold_kernel.hpp"

namespace headrace {
namespace {

constexpr Index kThreads = 256;
constexpr Index kWarp = 32;

/// Each lane holds a state in registers.
Index widest_pack(const FoldRecipe& recipe) { return recipe.reducer.state_bytes <= 8 ? 8 : 4; }

std::string preamble(const FoldRecipe& recipe) {
  return fmt::format(
      "#include \"kernels/reduce/reducers.cuh\"\nnamespace headrace {{ using Reducer = {}; }}",
      recipe.reducer.type);
}

Index lanes_for(Index items, Index most) {
  return std::min(static_cast<Index>(std::bit_ceil(static_cast<std::size_t>(items))), most);
}

class CudaMerge final : public CudaKernel {
 public:
  CudaMerge(CudaDevice& device, FoldRecipe recipe)
      : recipe_(std::move(recipe)),
        function_(device.function(
            {preamble(recipe_) + "\n#include \"kernels/reduce/merge.cuh\"\n", embedded_headers()},
            "merge")) {}

  void enqueue(const Launch& launch, CudaStream& stream) const override {
    merge(launch, stored_states(launch), stream);
  }

  void merge(const Launch& launch, const PartialStates& partial, CudaStream& stream) const {
    const Index lanes = lanes_for(partial.count, partial.results < kWarp ? kThreads : kWarp);
    const Index results_per_block = kThreads / lanes;
    stream.call(function_,
                {.blocks_x = static_cast<unsigned>(ceil_div(partial.results, results_per_block)),
                 .threads_x = static_cast<unsigned>(lanes),
                 .threads_y = static_cast<unsigned>(results_per_block)},
                KernelArguments() << recipe_.sink(launch) << partial);
  }

 private:
  FoldRecipe recipe_;
  CudaFunction function_;
};

class CudaFold final : public ResizableKernel {
 public:
  CudaFold(CudaDevice& device, const FoldRecipe& recipe, EmittedChain chain)
      : ResizableKernel(
            device.function(chain.source(preamble(recipe), "kernels/reduce/fold.cuh"), "fold")),
        recipe_(recipe),
        chain_(std::move(chain)),
        merge_(device, recipe) {}

  void enqueue(const Launch& launch, CudaStream& stream) const override {
    constexpr Index kThreadsWanted = 1584 * kThreads;  // a few whole waves on an H100
    constexpr Index kItemsPerThread = 8;               // enough to pay for merging a block's states
    const Index threads = std::min(block_threads(), kThreads);
    const Nest nest = recipe_.nest(launch, chain_.width(), 1);
    const bool along_row = nest.row.folded;

    const Index worth = lanes_for(ceil_div(nest.folded_items, kItemsPerThread), threads);
    const Index lanes = along_row ? std::max(worth, lanes_for(nest.folded_items, kWarp / 4))
                                  : std::min(worth, threads / lanes_for(nest.kept_items, kWarp));
    const Index items_per_block = threads / lanes;
    const Index blocks = ceil_div(nest.kept_items, items_per_block);
    const PartialStates partial = recipe_.split(
        launch,
        std::min(kThreadsWanted / threads / blocks, nest.folded_items / (lanes * kItemsPerThread)));

    KernelArguments arguments;
    arguments << recipe_.sink(launch) << partial << recipe_.first_position(launch);
    chain_.append_arguments(arguments, launch, nest);
    stream.call(function(),
                {static_cast<unsigned>(blocks), static_cast<unsigned>(partial.count),
                 static_cast<unsigned>(along_row ? lanes : items_per_block),
                 static_cast<unsigned>(along_row ? items_per_block : lanes)},
                arguments);
    if (partial.count > 1) merge_.merge(launch, partial, stream);
  }

 private:
  FoldRecipe recipe_;
  EmittedChain chain_;
  CudaMerge merge_;
};

}  // namespace

std::unique_ptr<Kernel> cuda_fold(CudaDevice& device, const FoldRecipe& recipe,
                                  const Program& chain) {
  return std::make_unique<CudaFold>(device, recipe, EmittedChain(chain, widest_pack(recipe)));
}

std::unique_ptr<Kernel> cuda_merge(CudaDevice& device, const FoldRecipe& recipe) {
  return std::make_unique<CudaMerge>(device, recipe);
}

}  // namespace headrace

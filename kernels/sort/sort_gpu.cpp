#include <fmt/core.h>

#include <bit>

#include "kernels/common/headers.hpp"
#include "kernels/sort/keys.hpp"
#include "kernels/sort/sort_kernel.hpp"

namespace headrace {
namespace {

KernelSource sort_source(const SortRecipe& recipe, std::string_view header) {
  return {fmt::format("#include \"kernels/common/types.cuh\"\n"
                      "namespace headrace {{\n"
                      "using Bits = {};\n"
                      "inline constexpr bool kGivesPositions = {};\n"
                      "}}\n"
                      "#include \"kernels/sort/{}\"\n",
                      type_name(key_dtype(recipe.dtype)), recipe.gives_positions, header),
          embedded_headers()};
}

class CudaShortSort final : public CudaKernel {
 public:
  CudaShortSort(CudaDevice& device, const SortRecipe& recipe)
      : recipe_(recipe),
        function_(device.function(sort_source(recipe, "network.cuh"), "sort_short_lines")) {}

  void enqueue(const Launch& launch, CudaStream& stream) const override {
    const NetworkShape shape = recipe_.network();
    const TileLines lines = recipe_.axes.in_tile(launch.inputs[0].box);
    const NetworkTile tile{launch.inputs[0].data, launch.result.data, recipe_.code(), lines,
                           static_cast<UInt32>(std::bit_width(lines.length - 1))};
    const Index blocks = ceil_div(lines.count, shape.items() >> tile.length_bits);
    stream.call(function_,
                {.blocks_x = static_cast<unsigned>(blocks),
                 .threads_x = NetworkShape::kThreads,
                 .shared_bytes = shape.slot(shape.items()) * shape.item_bytes},
                KernelArguments() << tile);
  }

 private:
  SortRecipe recipe_;
  CudaFunction function_;
};

class CudaLongSort final : public CudaKernel {
 public:
  CudaLongSort(CudaDevice& device, const SortRecipe& recipe)
      : recipe_(recipe),
        resident_blocks_(4 * device.cuda_traits().multiprocessors),
        count_(device.function(sort_source(recipe, "radix.cuh"), "count_digits")),
        place_(device.function(sort_source(recipe, "radix.cuh"), "place_digits")),
        move_(device.function(sort_source(recipe, "radix.cuh"), "move_by_digit")) {}

  void enqueue(const Launch& launch, CudaStream& stream) const override {
    const UInt32 lines = recipe_.axes.in_tile(launch.inputs[0].box).count;
    for (const RadixPass& pass :
         recipe_.radix_passes(launch.inputs[0].data, launch.result.data, launch.scratch.data(),
                              lines, resident_blocks_)) {
      const auto call = [&](const CudaFunction& function, Index blocks_per_line) {
        const auto blocks = static_cast<unsigned>(lines * blocks_per_line);
        stream.call(function, {.blocks_x = blocks, .threads_x = kSortDigits},
                    KernelArguments() << pass);
      };
      call(count_, pass.parts);
      call(place_, 1);
      call(move_, recipe_.batches());
    }
  }

 private:
  SortRecipe recipe_;
  Index resident_blocks_;
  CudaFunction count_;
  CudaFunction place_;
  CudaFunction move_;
};

}  // namespace

std::unique_ptr<Kernel> cuda_sort(CudaDevice& device, const SortRecipe& recipe) {
  if (recipe.is_long()) return std::make_unique<CudaLongSort>(device, recipe);
  return std::make_unique<CudaShortSort>(device, recipe);
}

}  // namespace headrace

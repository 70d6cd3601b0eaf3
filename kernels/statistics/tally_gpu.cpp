#include <fmt/core.h>

#include "kernels/common/headers.hpp"
#include "kernels/sort/keys.hpp"
#include "kernels/statistics/tally_kernel.hpp"

namespace headrace {
namespace {

KernelSource tally_source(const TallyRecipe& recipe) {
  const DType element = recipe.edges ? recipe.dtype : key_dtype(recipe.dtype);
  return {fmt::format("#include \"kernels/statistics/binners.cuh\"\n"
                      "namespace headrace {{\n"
                      "using Element = {};\n"
                      "using Binner = {}<{}>;\n"
                      "using Weight = {};\n"
                      "}}\n"
                      "#include \"kernels/statistics/tally.cuh\"\n",
                      type_name(element), recipe.edges ? "EdgeBinner" : "DigitBinner",
                      type_name(recipe.edges.value_or(element)),
                      recipe.weights ? type_name(*recipe.weights) : "void"),
          embedded_headers()};
}

class CudaTally final : public CudaKernel {
 public:
  CudaTally(CudaDevice& device, const TallyRecipe& recipe)
      : recipe_(recipe),
        blocks_wanted_(6 * device.cuda_traits().multiprocessors),
        function_(device.function(tally_source(recipe), "tally")) {}

  void enqueue(const Launch& launch, CudaStream& stream) const override {
    const TallyTile tile = recipe_.tile(launch);
    const Index bytes = Index{tile.counters} * Index{sizeof(UInt64)};
    const Index stretch = round_up(ceil_div(tile.elements(), blocks_wanted_), kTallyStretchUnit);
    const auto blocks = static_cast<unsigned>(ceil_div(tile.elements(), stretch));

    if (launch.first) stream.clear(reinterpret_cast<std::byte*>(tile.counts), bytes);
    stream.call(function_, {.blocks_x = blocks, .threads_x = kTallyThreads},
                KernelArguments() << tile << static_cast<UInt32>(stretch));
    if (launch.last && !launch.first) stream.copy(launch.result.data, launch.state, bytes);
  }

 private:
  TallyRecipe recipe_;
  Index blocks_wanted_;
  CudaFunction function_;
};

}  // namespace

std::unique_ptr<Kernel> cuda_tally(CudaDevice& device, const TallyRecipe& recipe) {
  return std::make_unique<CudaTally>(device, recipe);
}

}  // namespace headrace

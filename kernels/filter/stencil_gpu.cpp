#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>

#include "core/device/cuda/cuda_device.hpp"
#include "kernels/common/dispatch.hpp"
#include "kernels/common/headers.hpp"
#include "kernels/filter/brick.hpp"

namespace headrace::linear {
namespace {

/// Smaller tiles share one kernel for each set of dtypes, which reads its layout at run time.
constexpr Index kElementsWorthCompilingFor = Index{1} << 19;

std::string source_of(const Stencil& stencil, const Brick& brick, bool is_layout_constant) {
  const auto members =
      std::bit_cast<std::array<int, sizeof(BrickLayout) / sizeof(int)>>(brick.layout);
  return fmt::format(
      R"(#include "kernels/filter/stencil.cuh"
using namespace headrace;
using namespace headrace::linear;
__device__ const BrickLayout kLayout{{{}}};
extern "C" __global__ void __launch_bounds__(kBrickThreads, 4)
stencil(const __grid_constant__ BrickLaunch launch) {{
  extern __shared__ __align__(16) char shared[];
  BrickFilter<Weighting{{{}}}, {}, {}, {}, {}, {}>(launch, {}, shared).run();
}}
)",
      is_layout_constant ? fmt::to_string(fmt::join(members, ", ")) : "",
      static_cast<int>(stencil.weighting), brick.run, type_name(stencil.input),
      type_name(stencil.held), type_name(stencil.sum), type_name(stencil.result),
      is_layout_constant ? "kLayout" : "launch.layout");
}

class GpuStencil final : public CudaKernel {
 public:
  GpuStencil(CudaDevice& device, const Stencil& stencil, const Shape& largest)
      : geometry_(stencil) {
    const bool is_large = volume(largest) >= kElementsWorthCompilingFor;
    std::vector<int> runs = possible_runs(stencil);
    if (!is_large) runs = {runs.back()};
    brick_ = choose_brick(geometry_, largest, runs, kBrickBytes);
    function_ =
        device.function({source_of(stencil, brick_, is_large), embedded_headers()}, "stencil");
  }

  void enqueue(const Launch& launch, CudaStream& stream) const override {
    const Stencil& stencil = geometry_.stencil();
    BrickLaunch argument{.input = launch.inputs[0].data,
                         .weights = launch.inputs.back().data,
                         .result = launch.result.data,
                         .outside = stencil.outside,
                         .layout = brick_.layout};
    for (std::size_t pass = 0; pass < geometry_.passes().size(); ++pass) {
      argument.divisor[pass] = stencil.windows[pass].divisor;
      argument.reciprocal[pass] = 1 / stencil.windows[pass].divisor;
    }
    std::ranges::copy(geometry_.tile_axes(launch), std::begin(argument.axes));
    const Grid grid{.blocks_x = number_blocks(argument),
                    .threads_x = kBrickThreads,
                    .shared_bytes = static_cast<unsigned>(brick_.layout.bytes)};
    stream.call(function_, grid, KernelArguments() << argument);
  }

 private:
  /// Bricks that share a halo should run together, while it is in the L2 cache, and so should
  /// those that share pages of memory. Counting first along axes with few bricks gives both.
  unsigned number_blocks(BrickLaunch& argument) const {
    constexpr unsigned kFew = 32;
    AxisOrder order = c_order(geometry_.rank());
    for (const Axis axis : order) {
      argument.bricks[axis] = ceil_div(argument.axes[axis].count, brick_.shape[axis]);
    }
    std::ranges::reverse(order);
    std::ranges::stable_partition(order, [&](Axis axis) {
      return argument.axes[axis].size > 1 && argument.bricks[axis] <= kFew;
    });
    unsigned blocks = 1;
    for (const Axis axis : order) {
      argument.block_stride[axis] = blocks;
      blocks *= argument.bricks[axis];
    }
    return blocks;
  }

  Geometry geometry_;
  Brick brick_;
  CudaFunction function_;
};

}  // namespace

std::unique_ptr<Kernel> gpu_stencil(CudaDevice& device, const Stencil& stencil,
                                    const Shape& largest_result) {
  return std::make_unique<GpuStencil>(device, stencil, largest_result);
}

}  // namespace headrace::linear

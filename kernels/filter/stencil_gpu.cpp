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
constexpr int kMostUnrolledWeights = 128;

/// As few batches as the registers allow, and of even sizes.
std::string batch_of(const Layer& layer, Index most_elements) {
  const auto evened = [](Index rounds, Index most) {
    return ceil_div(rounds, ceil_div(rounds, most));
  };
  const Index columns = evened(ceil_div(layer.columns, layer.lanes), most_elements);
  const Index rows = ceil_div(layer.rows, kBrickThreads / layer.lanes);
  return fmt::format("Batch<{}, {}>", evened(rows, most_elements / columns), columns);
}

std::string source_of(const Stencil& stencil, const Brick& brick, bool is_layout_constant) {
  const BrickLayout& layout = brick.layout;
  const auto members = std::bit_cast<std::array<int, sizeof layout / sizeof(int)>>(layout);
  const auto batch = [&](int layer, DType dtype) {
    const Index fitting_registers = size_of(dtype) > 4 ? 16 : 32;
    return batch_of(layout.layers[layer], is_layout_constant ? fitting_registers : 1);
  };
  return fmt::format(
      R"(#include "kernels/filter/stencil.cuh"
using namespace headrace;
using namespace headrace::linear;
__device__ constexpr BrickLayout kLayout{{{}}};
struct Build {{
  using In = {}; using Held = {}; using Sum = {}; using Out = {};
  using Gathered = {}; using Scattered = {};
  static constexpr Weighting kWeighting{{{}}};
  static constexpr int kRun = {};
  static constexpr int kRowsUnrolled = {};
  static constexpr bool kIsLayoutConstant = {};
  static HEADRACE_INLINE const BrickLayout& layout(const BrickLaunch& launch) {{
    return kIsLayoutConstant ? kLayout : launch.layout;
  }}
}};
extern "C" __global__ void __launch_bounds__(kBrickThreads, 4)
stencil(const __grid_constant__ BrickLaunch launch) {{
  extern __shared__ __align__(16) char shared[];
  BrickFilter<Build>(launch, shared).run();
}}
)",
      is_layout_constant ? fmt::to_string(fmt::join(members, ", ")) : "", type_name(stencil.input),
      type_name(stencil.held), type_name(stencil.sum), type_name(stencil.result),
      batch(0, stencil.input), batch(layout.passes, stencil.result),
      static_cast<int>(stencil.weighting), brick.run,
      is_layout_constant && layout.weights <= kMostUnrolledWeights ? layout.weights : 1,
      is_layout_constant);
}

class GpuStencil final : public CudaKernel {
 public:
  GpuStencil(CudaDevice& device, const Stencil& stencil, const Shape& largest)
      : geometry_(stencil) {
    const bool is_large = volume(largest) >= kElementsWorthCompilingFor;
    std::vector<int> runs = possible_runs(stencil);
    if (!is_large) runs = {runs.back()};
    brick_ = choose_brick(geometry_, largest, runs);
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
    const auto bricks = [&](Axis axis) {
      return static_cast<unsigned>(ceil_div(argument.axes[axis].count, brick_.shape[axis]));
    };
    AxisOrder order = c_order(geometry_.rank());
    std::ranges::reverse(order);
    std::ranges::stable_partition(
        order, [&](Axis axis) { return argument.axes[axis].size > 1 && bricks(axis) <= kFew; });
    unsigned blocks = 1;
    for (const Axis axis : order) {
      argument.block_stride[axis] = {blocks};
      argument.bricks[axis] = {bricks(axis)};
      blocks *= bricks(axis);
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

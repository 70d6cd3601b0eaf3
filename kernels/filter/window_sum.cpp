#include "kernels/filter/window_sum.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/device/cpu/cpu_device.hpp"
#include "core/device/cuda/cuda_device.hpp"
#include "kernels/common/headers.hpp"
#include "kernels/filter/window_sum.cuh"

namespace headrace {
namespace {

struct Recipe {
  WindowSum window;
  Index extent = 0;
  DType dtype{};

  [[nodiscard]] WindowTile tile(const Launch& launch) const {
    const Range& input = launch.inputs[0].box[window.axis];
    const Range& result = launch.result.box[window.axis];
    return {.input = launch.inputs[0].data,
            .result = launch.result.data,
            .input_start = input.start,
            .input_count = input.count,
            .result_start = result.start,
            .result_step = result.step,
            .extent = extent,
            .before = window.before,
            .after = window.after,
            .outside = window.outside,
            .divisor = window.divisor,
            .result_count = static_cast<unsigned>(result.count),
            .inner = static_cast<unsigned>(launch.result.strides[window.axis]),
            .elements = static_cast<unsigned>(volume(shape_of(launch.result.box))),
            .border = window.border};
  }
};

class CpuWindowSum final : public CpuKernel {
 public:
  explicit CpuWindowSum(const Recipe& recipe) : recipe_(recipe) {}

  void run(const Launch& launch, ThreadPool& pool) const override {
    constexpr unsigned kPerTask = 1U << 14U;
    const WindowTile tile = recipe_.tile(launch);
    pool.parallel_for(ceil_div(tile.elements, kPerTask), [&](Index task) {
      const unsigned begin = static_cast<unsigned>(task) * kPerTask;
      for (unsigned i = begin; i < std::min(tile.elements, begin + kPerTask); ++i) {
        recipe_.dtype == DType::float32 ? tile.compute<float>(i) : tile.compute<double>(i);
      }
    });
  }

 private:
  Recipe recipe_;
};

class CudaWindowSum final : public CudaKernel {
 public:
  CudaWindowSum(CudaDevice& device, const Recipe& recipe)
      : recipe_(recipe),
        function_(
            device.function({"#include \"kernels/filter/window_sum.cuh\"\n", embedded_headers()},
                            fmt::format("window_sum_{}", name_of(recipe.dtype)).c_str())) {}

  void enqueue(const Launch& launch, CudaStream& stream) const override {
    constexpr unsigned kThreads = 256;
    const WindowTile tile = recipe_.tile(launch);
    const auto blocks = static_cast<unsigned>(ceil_div(tile.elements, kThreads));
    stream.call(function_, {.blocks_x = blocks, .threads_x = kThreads}, KernelArguments() << tile);
  }

 private:
  Recipe recipe_;
  CudaFunction function_;
};

class WindowSumOperator final : public Operator {
 public:
  WindowSumOperator(Signature signature, const Recipe& recipe)
      : Operator(std::move(signature)), recipe_(recipe) {}

  [[nodiscard]] std::unique_ptr<Kernel> kernel(Device& device,
                                               const KernelSpec& /*spec*/) const override {
    if (CudaDevice* cuda = device.cuda()) return std::make_unique<CudaWindowSum>(*cuda, recipe_);
    return std::make_unique<CpuWindowSum>(recipe_);
  }

 private:
  Recipe recipe_;
};

}  // namespace

const Node* window_sum(Graph& graph, const Node* input, const WindowSum& window) {
  Signature signature{
      .name = "uniform_filter",
      .settings = fmt::format("{} {} {} {} {} {}", window.axis, window.before, window.after,
                              static_cast<int>(window.border), window.outside, window.divisor),
      .dtype = input->dtype,
      .shape = input->shape,
      .rules = {{}},
      .operations = 8.0 * static_cast<double>(window.before + window.after + 8)};
  for (Axis axis = 0; axis < input->rank(); ++axis) {
    signature.rules[0].push_back(AxisRule::follow(axis));
  }
  // The same on both sides, so that a tile also holds whatever its border reflects.
  signature.rules[0][window.axis].halo = std::max(window.before, window.after);
  signature.rules[0][window.axis].wraps = window.border == Border::wrap;

  const Recipe recipe{window, input->shape[window.axis], input->dtype};
  return graph.apply(std::make_shared<WindowSumOperator>(std::move(signature), recipe), {input});
}

}  // namespace headrace

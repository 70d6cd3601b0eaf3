#include "kernels/filter/long_box.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/device/cpu/cpu_device.hpp"
#include "core/device/cuda/cuda_device.hpp"
#include "kernels/common/dispatch.hpp"
#include "kernels/common/headers.hpp"
#include "kernels/filter/geometry.hpp"
#include "kernels/filter/long_box.cuh"

namespace headrace::linear {
namespace {

LongBox long_box_of(const Geometry& geometry, const Launch& launch) {
  const Stencil& stencil = geometry.stencil();
  const Window& window = stencil.windows[0];
  const TileAxis along = geometry.tile_axes(launch)[geometry.passes()[0]];
  const Range& results = launch.result.box[window.axis];
  LongBox box{.input = launch.inputs[0].data,
              .result = launch.result.data,
              .suffixes = reinterpret_cast<double*>(launch.scratch.data()),
              .along = along,
              .result_start = results.start,
              .outer = volume(shape_of(launch.result.box)) / along.count / along.result_stride,
              .input_line = launch.inputs[0].box[window.axis].count * along.input_stride,
              .outside = stencil.outside,
              .divisor = window.divisor};
  const auto span_at = [&](Index index) {
    const Index phase = ((index % along.extent) + along.extent) % along.extent;
    return ((index - phase) / along.extent * box.spans_per_turn()) + (phase / along.size);
  };
  box.first_span = span_at(results.start);
  box.spans = span_at(results.last()) - box.first_span + 1;
  return box;
}

template <class T>
class CpuLongBox final : public CpuKernel {
 public:
  explicit CpuLongBox(const Stencil& stencil) : geometry_(stencil) {}

  void run(const Launch& launch, ThreadPool& pool) const override {
    constexpr int kLanes = 16;
    constexpr Index kResultsPerTask = Index{1} << 16;
    const LongBox box = long_box_of(geometry_, launch);
    const Index inner = box.along.result_stride;
    const Index groups = ceil_div(inner, kLanes);
    const Index walks = box.outer * box.spans * groups;
    const Index per_task =
        ceil_div(kResultsPerTask, box.along.size * std::min<Index>(inner, kLanes));
    pool.parallel_for(ceil_div(walks, per_task), [&, box](Index task) {
      for (Index walk = task * per_task; walk < std::min(walks, (task + 1) * per_task); ++walk) {
        const Index outer = walk / groups / box.spans;
        const Index span = walk / groups % box.spans;
        Index lane = walk % groups * kLanes;
        if (lane + kLanes <= inner) {
          box.walk<T, kLanes, 1>(outer, span, lane);
        } else {
          for (; lane < inner; ++lane) box.walk<T, 1, 1>(outer, span, lane);
        }
      }
    });
  }

 private:
  Geometry geometry_;
};

class GpuLongBox final : public CudaKernel {
 public:
  GpuLongBox(CudaDevice& device, const Stencil& stencil)
      : geometry_(stencil),
        function_(device.function({source_of(stencil.held), embedded_headers()}, "long_box")) {}

  void enqueue(const Launch& launch, CudaStream& stream) const override {
    constexpr unsigned kThreads = 64;
    const LongBox box = long_box_of(geometry_, launch);
    const Index walks = box.outer * box.spans * box.along.result_stride;
    const auto blocks = static_cast<unsigned>(ceil_div(walks, kThreads));
    stream.call(function_, {.blocks_x = blocks, .threads_x = kThreads}, KernelArguments() << box);
  }

 private:
  static std::string source_of(DType dtype) {
    return fmt::format(R"(#include "kernels/filter/long_box.cuh"
extern "C" __global__ void long_box(const __grid_constant__ headrace::linear::LongBox box) {{
  headrace::linear::walk_thread<{}>(box);
}}
)",
                       type_name(dtype));
  }

  Geometry geometry_;
  CudaFunction function_;
};

class LongBoxOperator final : public Operator {
 public:
  LongBoxOperator(Signature signature, Stencil stencil)
      : Operator(std::move(signature)), stencil_(std::move(stencil)) {}

  [[nodiscard]] Index scratch_bytes(const TileShapes& largest) const override {
    return volume(largest.result) * size_of(DType::float64);
  }

  [[nodiscard]] std::unique_ptr<Kernel> kernel(Device& device,
                                               const KernelSpec& spec) const override {
    // Up to here a GPU adds each window afresh sooner than it can store and fetch the suffixes.
    constexpr Index kLongestAddedAfresh = 256;
    if (CudaDevice* cuda = device.cuda()) {
      if (stencil_.windows[0].size <= kLongestAddedAfresh) {
        return gpu_stencil(*cuda, stencil_, spec.largest.result);
      }
      return std::make_unique<GpuLongBox>(*cuda, stencil_);
    }
    if (stencil_.held == DType::float32) return std::make_unique<CpuLongBox<float>>(stencil_);
    return std::make_unique<CpuLongBox<double>>(stencil_);
  }

 private:
  Stencil stencil_;
};

}  // namespace

const Node* apply_long_box(Graph& graph, const std::string& name, const Stencil& stencil,
                           const Node* input) {
  constexpr double kOperations = 200;
  Signature signature = stencil.signature(name);
  signature.operations = std::min(signature.operations, kOperations);
  return graph.apply(std::make_shared<LongBoxOperator>(std::move(signature), stencil), {input});
}

}  // namespace headrace::linear

#include "kernels/filter/long_box.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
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

constexpr Index kMostLanes = 256;

/// Computes one span of `lanes` neighbouring lines. With one lane, the sums stay in registers.
template <class T, Index kCapacity>
[[gnu::flatten]] void walk_span(const LongBox box, Index outer, Index number, Index inner, Index lanes) {
  const TileAxis& along = box.along;
  const auto [start, low, high] = box.span(number);
  const Index stride = along.result_stride;
  const T* line = static_cast<const T*>(box.input) + (outer * box.input_line) + inner;
  const Index base = (outer * along.count * stride) + inner;
  const auto each_lane = [lanes](auto action) {
    if constexpr (kCapacity == 1) return action(0);
#pragma omp simd
    for (Index lane = 0; lane < lanes; ++lane) action(lane);
  };
  std::array<double, kCapacity> sums{};
  const auto add = [&](Index position) {
    if (const int offset = along.input_offset(position); offset >= 0) {
      each_lane([&](Index lane) { sums[lane] += line[offset + lane]; });
    } else {
      each_lane([&](Index lane) { sums[lane] += static_cast<T>(box.outside); });
    }
  };

  for (Index position = start + along.size - 1; position >= low; --position) {
    add(position);
    if (position >= high) continue;
    double* suffixes = box.suffixes + base + (position * stride);
    each_lane([&](Index lane) { suffixes[lane] = sums[lane]; });
  }
  sums = {};
  for (Index position = start; position < high; ++position) {
    if (position > start) add(position + along.size - 1);
    if (position < low) continue;
    const double* suffixes = box.suffixes + base + (position * stride);
    T* results = static_cast<T*>(box.result) + base + (position * stride);
    each_lane([&](Index lane) {
      results[lane] = static_cast<T>((suffixes[lane] + sums[lane]) / box.divisor);
    });
  }
}

template <class T>
class CpuLongBox final : public CpuKernel {
 public:
  explicit CpuLongBox(const Stencil& stencil) : geometry_(stencil) {}

  void run(const Launch& launch, ThreadPool& pool) const override {
    constexpr Index kFewestLanes = 4;
    constexpr Index kSumsPerTask = Index{1} << 16;
    const LongBox box = long_box_of(geometry_, launch);
    const Index inner = box.along.result_stride;
    const Index lanes = inner < kFewestLanes ? 1 : std::min(inner, kMostLanes);
    const Index groups = ceil_div(inner, lanes);
    const Index walks = box.outer * box.spans * groups;
    const Index per_task = ceil_div(kSumsPerTask, box.along.size * lanes);
    const auto walk_one = lanes == 1 ? walk_span<T, 1> : walk_span<T, kMostLanes>;
    pool.parallel_for(ceil_div(walks, per_task), [&](Index task) {
      for (Index walk = task * per_task; walk < std::min(walks, (task + 1) * per_task); ++walk) {
        const Index first = walk % groups * lanes;
        walk_one(box, walk / groups / box.spans, walk / groups % box.spans, first,
                 std::min(lanes, inner - first));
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
  headrace::linear::walk_span<{}>(box);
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
                                               const KernelSpec& /*spec*/) const override {
    if (CudaDevice* cuda = device.cuda()) return std::make_unique<GpuLongBox>(*cuda, stencil_);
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
  signature.operations = kOperations;
  return graph.apply(std::make_shared<LongBoxOperator>(std::move(signature), stencil), {input});
}

}  // namespace headrace::linear

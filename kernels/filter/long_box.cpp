#include "kernels/filter/long_box.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "core/device/cpu/cpu_device.hpp"
#include "core/device/cuda/cuda_device.hpp"
#include "kernels/common/batches.hpp"
#include "kernels/common/dispatch.hpp"
#include "kernels/common/headers.hpp"
#include "kernels/filter/geometry.hpp"
#include "kernels/filter/long_box.cuh"
#include "kernels/filter/rounding.hpp"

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

/// Positions whose elements are evenly spaced in the input tile.
struct Stretch {
  Index offset = 0;  // of the first; negative in a constant border
  Index stride = 0;
  Index count = 0;
};

/// As far as the next edge of the array, or of one of its reflections.
Stretch stretch_at(const TileAxis& along, Index position, Index step) {
  constexpr Index kEndless = std::numeric_limits<Index>::max();
  const Index offset = along.input_offset(position);
  if (along.border == Border::wrap) return {offset, step * along.input_stride, kEndless};
  const Index index = along.first + position;
  const bool reflects = along.border == Border::reflect || along.border == Border::mirror;
  if (!reflects && (index < 0 || index >= along.extent)) {
    const Index to_edge = step > 0 ? -index : index - along.extent + 1;
    return {offset, 0, to_edge > 0 ? to_edge : kEndless};
  }
  const Index here = index_within(along.border, index, along.extent);
  const Index direction = index_within(along.border, index + step, along.extent) - here;
  const Index room = direction > 0 ? along.extent - 1 - here : here;
  return {offset, direction * along.input_stride, direction == 0 ? 1 : room + 1};
}

/// Apart from the running sums, the rounding vectorises even along one line.
template <ShortInteger T>
void round_means(const double* sums, T* results, const LongBox::Span& span, Index stride,
                 Index lanes, double divisor) {
  const Index rows_at_once = lanes == stride ? span.high - span.low : 1;
  for (Index position = span.low; position < span.high; position += rows_at_once) {
    const Index begin = position * stride;
    const Index end = begin + (rows_at_once * lanes);
#pragma omp simd
    for (Index at = begin; at < end; ++at) results[at] = round_to<T>(sums[at] / divisor);
  }
}

/// Computes one span of `lanes` neighbouring lines. With one lane, the sums stay in registers.
template <class T, Index kCapacity>
[[gnu::flatten]] void walk_span(const LongBox& box, Index outer, Index number, Index inner,
                                Index lanes) {
  const TileAxis along = box.along;
  const LongBox::Span span = box.span(number);
  const Index stride = along.result_stride;
  const double divisor = box.divisor;
  const T* line = static_cast<const T*>(box.input) + (outer * box.input_line) + inner;
  const Index base = (outer * along.count * stride) + inner;
  double* suffixes = box.suffixes + base;
  T* results = static_cast<T*>(box.result) + base;

  const auto each_lane = [lanes](Index offset, auto action) {
    if constexpr (kCapacity == 1) return action(0, offset);
#pragma omp simd
    for (Index lane = 0; lane < lanes; ++lane) action(lane, offset + lane);
  };
  std::array<double, kCapacity> sums{};
  // Adds the elements from `position` up to `end`, and calls `use` after each.
  const auto add = [&](Index position, Index end, Index step, auto use) {
    while (position != end) {
      const Stretch stretch = stretch_at(along, position, step);
      const Index stop = position + (step * std::min(stretch.count, (end - position) * step));
      const auto walk = [&](auto value_at) {
        for (Index offset = stretch.offset; position != stop; position += step) {
          each_lane(offset, [&](Index lane, Index at) { sums[lane] += value_at(at); });
          use(position);
          offset += stretch.stride;
        }
      };
      if (stretch.offset < 0) {
        walk([outside = box.outside](Index /*at*/) { return outside; });
      } else {
        walk([line](Index at) { return static_cast<double>(line[at]); });
      }
    }
  };
  const auto ignore = [](Index /*position*/) {};
  const auto finish = [&](Index position) {
    each_lane(position * stride, [&](Index lane, Index at) {
      if constexpr (Real<T>) {
        results[at] = mean_of<T>(suffixes[at] + sums[lane], divisor);
      } else {
        suffixes[at] += sums[lane];
      }
    });
  };

  const Index reach = along.size - 1;
  add(span.start + reach, span.high - 1, -1, ignore);
  add(span.high - 1, span.low - 1, -1, [&](Index position) {
    each_lane(position * stride, [&](Index lane, Index at) { suffixes[at] = sums[lane]; });
  });
  sums = {};
  add(span.start + along.size, span.low + along.size, 1, ignore);
  finish(span.low);
  add(span.low + along.size, span.high + reach, 1, [&](Index end) { finish(end - reach); });

  if constexpr (ShortInteger<T>) round_means(suffixes, results, span, stride, lanes, divisor);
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
    in_batches(pool, walks, per_task, [&](Index walk) {
      const Index first = walk % groups * lanes;
      walk_one(box, walk / groups / box.spans, walk / groups % box.spans, first,
               std::min(lanes, inner - first));
    });
  }

 private:
  Geometry geometry_;
};

class GpuLongBox final : public CudaKernel {
 public:
  GpuLongBox(CudaDevice& device, const Stencil& stencil)
      : geometry_(stencil),
        function_(device.function({source_of(stencil.input), embedded_headers()}, "long_box")) {}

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
using namespace headrace;
extern "C" __global__ void long_box(const __grid_constant__ linear::LongBox box) {{
  linear::walk_span<{}>(box);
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
    if (CudaDevice* cuda = device.cuda()) {
      // Up to here a GPU adds each window afresh, and in one piece, sooner than it keeps running
      // sums. Along the last axis, those would not coalesce.
      const Window& window = stencil_.windows[0];
      const Index longest = window.axis + 1 == stencil_.shape.size() ? 1024 : 256;
      if (window.size <= longest) return gpu_stencil(*cuda, stencil_, spec.largest.result);
      return std::make_unique<GpuLongBox>(*cuda, stencil_);
    }
    return visit_dtype(stencil_.input, [&]<class T>() -> std::unique_ptr<Kernel> {
      if constexpr (Real<T> || ShortInteger<T>) {
        return std::make_unique<CpuLongBox<T>>(stencil_);
      }
      return nullptr;
    });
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

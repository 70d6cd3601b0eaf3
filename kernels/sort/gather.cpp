#include "kernels/sort/gather.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <span>

#include "core/device/cpu/cpu_device.hpp"
#include "core/device/cuda/cuda_device.hpp"
#include "kernels/chain/nest.hpp"
#include "kernels/common/batches.hpp"
#include "kernels/common/headers.hpp"
#include "kernels/scalar/convert.hpp"
#include "kernels/shape/known.hpp"
#include "kernels/sort/gather_walk.cuh"
#include "kernels/sort/keys.hpp"

namespace headrace {
namespace {

struct GatherRecipe {
  std::vector<std::vector<AxisRule>> rules;  // of the source and of the places
  std::optional<Axis> indexed;               // the last such axis of more than one element

  [[nodiscard]] GatherWalk walk(const Launch& launch, Index run_length, Index shortest_row) const {
    const Shape shape = shape_of(launch.result.box);
    std::vector<Strides> arrays(2, Strides(shape.size(), 0));
    for (std::size_t input = 0; input < arrays.size(); ++input) {
      for (Axis axis = 0; axis < rules[input].size(); ++axis) {
        const AxisRule& rule = rules[input][axis];
        if (rule.kind != AxisRule::Kind::follow) continue;
        arrays[input][rule.axis] = launch.inputs[input].strides[axis];
      }
    }
    arrays.push_back(launch.result.strides);
    const Nest nest(shape, arrays,
                    {.leader = 2, .width = run_length, .shortest_row = shortest_row});

    GatherWalk walk{
        .source = launch.inputs[0].data,
        .places = reinterpret_cast<const Int32*>(launch.inputs[1].data),
        .result = launch.result.data,
        .runs = static_cast<UInt32>(nest.kept_items),
        .run_length = static_cast<Int32>(run_length),
        .row_length = static_cast<Int32>(nest.row.extent),
        .row_strides = offsets(nest.row.strides),
        .indexed_stride = static_cast<Int32>(indexed ? launch.inputs[0].strides[*indexed] : 0)};
    for (const Nest::Loop& loop : std::views::reverse(nest.loops)) {
      const auto extent = static_cast<UInt32>(loop.extent);
      walk.loops[walk.rank++] = {extent, TileDivisor(extent), offsets(loop.strides)};
    }
    return walk;
  }

  static GatherWalk::Offsets offsets(const Strides& strides) {
    return {static_cast<Int32>(strides[0]), static_cast<Int32>(strides[1]),
            static_cast<Int32>(strides[2])};
  }
};

template <class Element>
class CpuGather final : public CpuKernel {
 public:
  explicit CpuGather(GatherRecipe recipe) : recipe_(std::move(recipe)) {}

  void run(const Launch& launch, ThreadPool& pool) const override {
    constexpr Index kRunLength = 1024;
    constexpr Index kShortestRow = 8;
    constexpr Index kRunsPerTask = 128;
    const GatherWalk walk = recipe_.walk(launch, kRunLength, kShortestRow);
    in_ranges(pool, walk.runs, kRunsPerTask,
              [&](Index begin, Index end) { pick(walk, begin, end); });
  }

 private:
  static void pick(const GatherWalk walk, Index begin, Index end) {
    for (Index number = begin; number < end; ++number) {
      const GatherWalk::Run run = walk.run(number);
      const Int32* places = walk.places + run.first.place;
      Element* result = static_cast<Element*>(walk.result) + run.first.result;
      for (Int32 i = 0; i < run.count; ++i) {
        result[i * walk.row_strides.result] =
            walk.pick<Element>(run, i, places[i * walk.row_strides.place]);
      }
    }
  }

  GatherRecipe recipe_;
};

class CudaGather final : public CudaKernel {
 public:
  CudaGather(CudaDevice& device, GatherRecipe recipe, DType dtype)
      : recipe_(std::move(recipe)),
        run_length_(std::min<Index>(16 / size_of(dtype), 8)),
        function_(device.function(source(dtype), "gather")) {}

  void enqueue(const Launch& launch, CudaStream& stream) const override {
    constexpr unsigned kThreads = 256;
    const GatherWalk walk = recipe_.walk(launch, run_length_, 1);
    const auto blocks = static_cast<unsigned>(ceil_div(walk.runs, kThreads));
    stream.call(function_, {.blocks_x = blocks, .threads_x = kThreads}, KernelArguments() << walk);
  }

 private:
  [[nodiscard]] KernelSource source(DType dtype) const {
    return {
        fmt::format("#include \"kernels/common/types.cuh\"\n"
                    "namespace headrace {{\n"
                    "using Element = {};\n"
                    "inline constexpr int kRunLength = {};\n"
                    "}}\n"
                    "#include \"kernels/sort/gather.cuh\"\n",
                    type_name(dtype == DType::complex128 ? dtype : key_dtype(dtype)), run_length_),
        embedded_headers()};
  }

  GatherRecipe recipe_;
  Index run_length_;
  CudaFunction function_;
};

class Gather final : public Operator {
 public:
  Gather(Signature signature, std::optional<Axis> indexed)
      : Operator(std::move(signature)), indexed_(indexed) {}

  [[nodiscard]] std::unique_ptr<Kernel> kernel(Device& device,
                                               const KernelSpec& /*spec*/) const override {
    const GatherRecipe recipe{signature().rules, indexed_};
    const DType dtype = signature().dtype;
    if (CudaDevice* cuda = device.cuda()) return std::make_unique<CudaGather>(*cuda, recipe, dtype);
    if (dtype == DType::complex128) return std::make_unique<CpuGather<Complex<double>>>(recipe);
    return visit_key_type(dtype, [&]<class Bits>() -> std::unique_ptr<Kernel> {
      return std::make_unique<CpuGather<Bits>>(recipe);
    });
  }

 private:
  std::optional<Axis> indexed_;
};

/// Places that need no data need no kernel either.
const Node* as_int32(Graph& graph, const Node* places) {
  places = cast(graph, places, DType::int32);
  const auto known = known_values(places);
  if (!known) return places;
  const std::vector<Int32> values(known->begin(), known->end());
  const auto bytes = std::as_bytes(std::span(values));
  return graph.literal(DType::int32, places->shape, {bytes.begin(), bytes.end()});
}

}  // namespace

const Node* gather(Graph& graph, const Node* source, const GatherAxes& axes, const Node* places) {
  Signature signature{
      .name = "take",
      .dtype = source->dtype,
      .shape = places->shape,
      .rules = {std::vector<AxisRule>(source->rank()), std::vector<AxisRule>(places->rank())},
      .intake = Intake::strided,
      .operations = 80};
  for (Axis axis = 0; axis < places->rank(); ++axis) {
    if (places->shape[axis] != 1) signature.rules[1][axis] = AxisRule::follow(axis);
  }
  std::optional<Axis> indexed;
  for (Axis axis = 0; axis < source->rank(); ++axis) {
    signature.settings += fmt::format("{} ", axes[axis].value_or(kMaxRank));
    if (source->shape[axis] == 1) continue;
    if (axes[axis]) {
      signature.shape[*axes[axis]] = source->shape[axis];
      signature.rules[0][axis] = AxisRule::follow(*axes[axis]);
    } else {
      // One stride serves several axes only in a dense tile.
      if (indexed) signature.intake = Intake::dense;
      indexed = axis;
    }
  }
  return graph.apply(std::make_shared<Gather>(std::move(signature), indexed),
                     {source, as_int32(graph, places)});
}

const Node* gather_along(Graph& graph, const Node* source, Axis axis, const Node* places) {
  const AxisOrder all = c_order(source->rank());
  GatherAxes axes(all.begin(), all.end());
  axes[axis].reset();
  return gather(graph, source, axes, places);
}

}  // namespace headrace

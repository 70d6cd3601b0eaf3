#include "kernels/knn/search.hpp"

#include <fmt/core.h>

#include "core/device/device.hpp"

namespace headrace::knn {
namespace {

constexpr Index kFields = sizeof(Neighbour) / sizeof(Int64);

class Merge final : public Operator {
 public:
  Merge(const Signature& search, Index segments)
      : Operator({.name = search.name,
                  .settings = fmt::format("{} in {}", search.settings, segments),
                  .dtype = search.dtype,
                  .shape = search.shape,
                  .rules = {{AxisRule::fold(0), AxisRule::follow(0), {}, {}, {}}},
                  .whole_axes = search.whole_axes,
                  .state_bytes = search.state_bytes}) {}

  [[nodiscard]] std::unique_ptr<Kernel> kernel(Device& device,
                                               const KernelSpec& /*spec*/) const override {
    if (CudaDevice* cuda = device.cuda()) return cuda_merge(*cuda);
    return cpu_merge();
  }
};

class Search final : public Operator {
 public:
  Search(Signature signature, const Recipe& recipe)
      : Operator(std::move(signature)), recipe_(recipe) {}

  [[nodiscard]] Index scratch_bytes(const TileShapes& largest) const override {
    return rounds_for(largest).scratch_bytes();
  }

  [[nodiscard]] std::shared_ptr<const Operator> merger(Index segments) const override {
    return std::make_shared<Merge>(signature(), segments);
  }

  [[nodiscard]] std::unique_ptr<Kernel> kernel(Device& device,
                                               const KernelSpec& spec) const override {
    const Rounds rounds = rounds_for(spec.largest);
    if (CudaDevice* cuda = device.cuda()) return cuda_search(*cuda, recipe_, rounds);
    return cpu_search(recipe_, rounds);
  }

 private:
  [[nodiscard]] Rounds rounds_for(const TileShapes& largest) const {
    return {recipe_, largest.inputs[0][0], largest.inputs[1][0]};
  }

  Recipe recipe_;
};

}  // namespace

const Node* search(Graph& graph, const Node* base, const Node* queries, Metric metric, Index k) {
  const Recipe recipe{base->dtype, metric, base->shape[1], k};
  // Tensor cores take a pair in about a third of this time, and a CPU in about three times it.
  const double operations_per_pair = 16 + (static_cast<double>(recipe.dimension) / 2);
  Signature signature{.name = "knn",
                      .settings = fmt::format("{} {}", static_cast<int>(metric), k),
                      .dtype = DType::int64,
                      .shape = {queries->shape[0], k, kFields},
                      .rules = {{AxisRule::fold(0), {}}, {AxisRule::follow(0), {}}},
                      .whole_axes = {1, 2},
                      .state_bytes = sizeof(Int64),
                      .operations = operations_per_pair / static_cast<double>(k * kFields)};
  return graph.apply(std::make_shared<Search>(std::move(signature), recipe), {base, queries});
}

}  // namespace headrace::knn

#include "kernels/reduce/reduce.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "kernels/reduce/fold_kernel.hpp"

namespace headrace {
namespace {

constexpr std::array kFoldNames{"sum", "prod", "mean", "var", "min", "max", "argmin", "argmax"};

class Merge final : public Operator {
 public:
  Merge(const Signature& fold, FoldRecipe recipe, Index segments)
      : Operator({.name = fold.name,
                  .settings = fmt::format("{} in {}", fold.settings, segments),
                  .dtype = fold.dtype,
                  .shape = {volume(fold.shape)},
                  .rules = {{AxisRule::fold(0), AxisRule::follow(0), AxisRule{}}},
                  .state_bytes = fold.state_bytes}),
        recipe_(std::move(recipe)) {}

  [[nodiscard]] std::unique_ptr<Kernel> kernel(Device& device,
                                               const KernelSpec& /*spec*/) const override {
    if (CudaDevice* cuda = device.cuda()) return cuda_merge(*cuda, recipe_);
    return cpu_merge(recipe_);
  }

 private:
  FoldRecipe recipe_;
};

class Reduce final : public Operator {
 public:
  Reduce(Signature signature, FoldRecipe recipe)
      : Operator(std::move(signature)), recipe_(std::move(recipe)) {}

  /// Few results cannot fill the device, so their folds are split, with a state for each part.
  [[nodiscard]] Index scratch_bytes(const TileShapes& largest) const override {
    constexpr Index kShortestPart = 1024;
    constexpr Index kMostParts = 4096;
    constexpr Index kMostStates = Index{1} << 18;
    const Index parts = std::min(largest.folded / kShortestPart, kMostParts);
    const Index states = std::min(volume(largest.result) * parts, kMostStates);
    return parts < 2 ? 0 : states * signature().state_bytes;
  }

  [[nodiscard]] std::shared_ptr<const Operator> merger(Index segments) const override {
    return std::make_shared<Merge>(signature(), recipe_, segments);
  }

  [[nodiscard]] std::unique_ptr<Kernel> kernel(Device& device,
                                               const KernelSpec& spec) const override {
    if (CudaDevice* cuda = device.cuda()) return cuda_fold(*cuda, recipe_, spec.chain);
    return cpu_fold(recipe_, spec.chain);
  }

 private:
  FoldRecipe recipe_;
};

}  // namespace

const Node* reduce(Graph& graph, const Node* input, const Reduction& reduction, DType dtype) {
  const auto& [fold, axes, keep_dims, skip_nan, ddof] = reduction;
  const bool gives_position = fold == Fold::argmin || fold == Fold::argmax;
  // Order means nothing to a fold of everything, so it can share the pass of the array as it lies.
  const Node* original = graph.unshuffled(input);
  if (original != input && axes.size() == input->rank() && !gives_position) {
    const Reduction of_all{fold, c_order(original->rank()), false, skip_nan, ddof};
    return graph.reshape(reduce(graph, original, of_all, dtype),
                         Shape(keep_dims ? axes.size() : 0, 1));
  }

  FoldRecipe recipe{.reducer = reducer_for(fold, input->dtype),
                    .settings = {.ddof = ddof,
                                 .skip_nan = skip_nan,
                                 .single_precision = real_dtype(dtype) == DType::float32,
                                 .position = gives_position},
                    .shape = input->shape,
                    .folded = std::vector<bool>(input->rank(), false)};
  for (const Axis axis : axes) recipe.folded[axis] = true;

  Signature signature{.name = kFoldNames.at(static_cast<std::size_t>(fold)),
                      .settings = fmt::format("{} {} {}", fmt::join(axes, ","), skip_nan, ddof),
                      .dtype = dtype,
                      .rules = {{}},
                      .intake = Intake::chain,
                      .state_bytes = recipe.reducer.state_bytes,
                      .operations = 16};
  for (Axis axis = 0; axis < input->rank(); ++axis) {
    const bool folded = recipe.folded[axis];
    signature.rules[0].push_back(folded ? AxisRule::fold(axis)
                                        : AxisRule::follow(signature.shape.size()));
    if (!folded || keep_dims) signature.shape.push_back(folded ? 1 : input->shape[axis]);
  }
  return graph.apply(std::make_shared<Reduce>(std::move(signature), std::move(recipe)), {input});
}

}  // namespace headrace

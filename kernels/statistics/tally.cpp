#include "kernels/statistics/tally.hpp"

#include <fmt/core.h>

#include "kernels/reduce/fold_kernel.hpp"
#include "kernels/statistics/tally_kernel.hpp"

namespace headrace {
namespace {

/// The states of a tally are those of a sum of int64.
class AddCounts final : public Operator {
 public:
  AddCounts(const Signature& tally, Index segments)
      : Operator({.name = tally.name,
                  .settings = fmt::format("{} in {}", tally.settings, segments),
                  .dtype = tally.dtype,
                  .shape = {volume(tally.shape)},
                  .rules = {{AxisRule::fold(0), AxisRule::follow(0), AxisRule{}}},
                  .state_bytes = tally.state_bytes}) {}

  [[nodiscard]] std::unique_ptr<Kernel> kernel(Device& device,
                                               const KernelSpec& /*spec*/) const override {
    const FoldRecipe sum{.reducer = reducer_for(Fold::sum, DType::int64)};
    if (CudaDevice* cuda = device.cuda()) return cuda_merge(*cuda, sum);
    return cpu_merge(sum);
  }
};

class Tally final : public Operator {
 public:
  Tally(Signature signature, const TallyRecipe& recipe)
      : Operator(std::move(signature)), recipe_(recipe) {}

  [[nodiscard]] std::shared_ptr<const Operator> merger(Index segments) const override {
    return std::make_shared<AddCounts>(signature(), segments);
  }

  [[nodiscard]] std::unique_ptr<Kernel> kernel(Device& device,
                                               const KernelSpec& /*spec*/) const override {
    if (CudaDevice* cuda = device.cuda()) return cuda_tally(*cuda, recipe_);
    return cpu_tally(recipe_);
  }

 private:
  TallyRecipe recipe_;
};

const Node* tally(Graph& graph, const Lines& lines, const Node* guide, Index bins,
                  const TallyRecipe& recipe) {
  constexpr double kOperationsPerValue = 100;
  Signature signature{.name = recipe.edges ? "histogram" : "quantile",
                      .settings = fmt::format("{} {} {} {}", lines.axes.first, lines.axes.end,
                                              recipe.digit.shift, recipe.digit.width),
                      .dtype = DType::int64,
                      .rules = {{}},
                      .state_bytes = sizeof(Int64),
                      .operations = kOperationsPerValue / static_cast<double>(bins)};
  std::vector<AxisRule> guide_rules(1);
  for (Axis axis = 0; axis < lines.array->rank(); ++axis) {
    if (lines.axes.holds(axis)) {
      signature.rules[0].push_back(AxisRule::fold(axis));
      continue;
    }
    guide_rules.push_back(AxisRule::follow(signature.shape.size()));
    signature.rules[0].push_back(guide_rules.back());
    signature.shape.push_back(lines.array->shape[axis]);
  }
  signature.whole_axes = {signature.shape.size()};
  signature.shape.push_back(bins);

  std::vector inputs{lines.array};
  if (guide != nullptr) {
    inputs.push_back(guide);
    signature.rules.push_back(guide_rules);
  }
  return graph.apply(std::make_shared<Tally>(std::move(signature), recipe), inputs);
}

}  // namespace

const Node* count_between(Graph& graph, const Node* array, const Node* edges) {
  array = graph.unshuffled(array);
  const Lines all = lines_along(graph, array, c_order(array->rank()));
  return tally(graph, all, edges, edges->shape[0] - 1, {array->dtype, all.axes, edges->dtype});
}

const Node* count_digits(Graph& graph, const Lines& lines, const KeyDigit& digit,
                         const Node* prefixes) {
  const Index bins = prefixes == nullptr ? digit.values() + 1 : prefixes->shape[0] * digit.values();
  return tally(graph, lines, prefixes, bins,
               {.dtype = lines.array->dtype, .axes = lines.axes, .digit = digit});
}

}  // namespace headrace

#include "kernels/statistics/tally.hpp"

#include <fmt/core.h>

#include <limits>
#include <span>

#include "core/expr/promotion.hpp"
#include "kernels/reduce/fold_kernel.hpp"
#include "kernels/scalar/convert.hpp"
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

/// `guide` and `weights` may be null. Each line gets `counters`, which are its last axes.
const Node* tally(Graph& graph, const Lines& lines, const Node* guide, const Node* weights,
                  const Shape& counters, const TallyRecipe& recipe) {
  const double operations = weights == nullptr ? 100 : 400;  // for each value
  Signature signature{.name = recipe.edges ? "histogram" : "quantile",
                      .settings = fmt::format("{} {} {} {}", lines.axes.first, lines.axes.end,
                                              recipe.digit.shift, recipe.digit.width),
                      .dtype = DType::int64,
                      .rules = {{}},
                      .state_bytes = sizeof(Int64),
                      .operations = operations / static_cast<double>(volume(counters))};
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
  for (const Index extent : counters) {
    signature.whole_axes.push_back(signature.shape.size());
    signature.shape.push_back(extent);
  }

  std::vector inputs{lines.array};
  if (guide != nullptr) {
    inputs.push_back(guide);
    signature.rules.push_back(guide_rules);
  }
  if (weights != nullptr) {
    inputs.push_back(weights);
    signature.rules.push_back(signature.rules.front());
  }
  return graph.apply(std::make_shared<Tally>(std::move(signature), recipe), inputs);
}

template <class Float>
Limbs limbs_of() {
  using Traits = std::numeric_limits<Float>;
  const auto limb = [](int exponent) { return (exponent - Limbs::kLowestExponent) / Limbs::kBits; };
  const int first = limb(Traits::min_exponent - Traits::digits);
  return {first, limb(Traits::max_exponent - 1) - first + 1};
}

/// The power of two that each limb counts.
const Node* exponents_of(Graph& graph, const Limbs& limbs) {
  constexpr Int32 kOverflowing = std::numeric_limits<double>::max_exponent;
  std::vector<Int32> exponents(limbs.count(), kOverflowing);
  for (int limb = 0; limb < limbs.finite; ++limb) {
    exponents[limb] = Limbs::kLowestExponent + ((limbs.first + limb) * Limbs::kBits);
  }
  const auto bytes = std::as_bytes(std::span(exponents));
  return graph.literal(DType::int32, {limbs.count()}, {bytes.begin(), bytes.end()});
}

}  // namespace

const Node* count_between(Graph& graph, const Node* array, const Node* edges) {
  array = graph.unshuffled(array);
  const Lines all = lines_along(graph, array, c_order(array->rank()));
  return tally(graph, all, edges, nullptr, {edges->shape[0] - 1},
               {array->dtype, all.axes, edges->dtype});
}

const Node* weigh_between(const Context& context, const Node* array, const Node* weights,
                          const Node* edges) {
  Graph& graph = context.graph;
  const DType dtype = promote(weights->dtype, DType::float32);
  const Limbs limbs = dtype == DType::float32 ? limbs_of<float>() : limbs_of<double>();
  const Lines all = lines_along(graph, array, c_order(array->rank()));
  const Node* counts =
      tally(graph, all, edges, graph.transpose(cast(graph, weights, dtype), all.order),
            {edges->shape[0] - 1, limbs.count()},
            {array->dtype, all.axes, edges->dtype, {}, dtype, limbs});
  const Node* terms =
      context.numpy("ldexp", {cast(graph, counts, DType::float64), exponents_of(graph, limbs)});
  return context.numpy("sum", {terms, 1});
}

const Node* count_digits(Graph& graph, const Lines& lines, const KeyDigit& digit,
                         const Node* prefixes) {
  const Index bins = prefixes == nullptr ? digit.values() + 1 : prefixes->shape[0] * digit.values();
  return tally(graph, lines, prefixes, nullptr, {bins},
               {.dtype = lines.array->dtype, .axes = lines.axes, .digit = digit});
}

}  // namespace headrace

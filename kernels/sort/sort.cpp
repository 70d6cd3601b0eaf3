#include "kernels/sort/sort.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/expr/promotion.hpp"
#include "kernels/sort/gather.hpp"
#include "kernels/sort/sort_kernel.hpp"

namespace headrace {
namespace {

class Sort final : public Operator {
 public:
  Sort(Signature signature, const SortRecipe& recipe)
      : Operator(std::move(signature)), recipe_(recipe) {}

  [[nodiscard]] Index scratch_bytes(const TileShapes& largest) const override {
    return recipe_.scratch_bytes(volume(largest.result) / recipe_.length);
  }

  [[nodiscard]] std::unique_ptr<Kernel> kernel(Device& device,
                                               const KernelSpec& /*spec*/) const override {
    if (CudaDevice* cuda = device.cuda()) return cuda_sort(*cuda, recipe_);
    return cpu_sort(recipe_);
  }

 private:
  SortRecipe recipe_;
};

Shape joined_shape(const Node* array, LineAxes axes) {
  Shape shape = axes.across(array->shape);
  shape.insert(shape.begin() + axes.first, axes.length(array->shape));
  return shape;
}

const Node* sort_real(Graph& graph, const Node* array, LineAxes axes, bool gives_positions) {
  const SortRecipe recipe{array->dtype, axes, axes.length(array->shape), gives_positions};
  if (recipe.is_long() && axes.end < array->rank()) {
    AxisOrder order = c_order(array->rank());
    std::rotate(order.begin() + axes.first, order.begin() + axes.end, order.end());
    const LineAxes last{array->rank() - (axes.end - axes.first), array->rank()};
    const Node* sorted = sort_real(graph, graph.transpose(array, order), last, gives_positions);
    order = c_order(sorted->rank());
    std::rotate(order.begin() + axes.first, order.end() - 1, order.end());
    return graph.transpose(sorted, order);
  }

  Signature signature{.name = gives_positions ? "argsort" : "sort",
                      .settings = fmt::format("{} {}", axes.first, axes.end),
                      .dtype = gives_positions ? DType::int64 : array->dtype,
                      .shape = joined_shape(array, axes),
                      .rules = {leading_rules(axes.first, array->rank())},
                      .whole_axes = {axes.first},
                      .operations = recipe.operations()};
  for (Axis axis = axes.end; axis < array->rank(); ++axis) {
    signature.rules[0][axis] = AxisRule::follow(axes.first + 1 + (axis - axes.end));
  }
  return graph.apply(std::make_shared<Sort>(std::move(signature), recipe), {array});
}

/// Stable sorts by one part after another, from the least significant. A number with a NaN in it
/// goes after all that have none, whatever its real part.
const Node* complex_positions(const Context& context, const Node* array, Axis axis) {
  Graph& graph = context.graph;
  const Node* re = context.numpy("real", {array});
  const Node* im = context.numpy("imag", {array});
  const Node* positions = sort_real(graph, im, {axis, axis + 1}, true);
  for (const Node* key : {re, context.numpy("isnan", {array})}) {
    const Node* moves =
        sort_real(graph, gather_along(graph, key, axis, positions), {axis, axis + 1}, true);
    positions = gather_along(graph, positions, axis, moves);
  }
  return positions;
}

}  // namespace

const Node* sort_lines(const Context& context, const Node* array, LineAxes axes, Sorted wanted) {
  Graph& graph = context.graph;
  const bool ties_differ = wanted == Sorted::stable_values && is_inexact(array->dtype);
  if (!is_complex(array->dtype) && !ties_differ) {
    return sort_real(graph, array, axes, wanted == Sorted::positions);
  }
  const Node* joined = graph.reshape(array, joined_shape(array, axes));
  const Node* positions = is_complex(array->dtype) ? complex_positions(context, joined, axes.first)
                                                   : sort_real(graph, array, axes, true);
  return wanted == Sorted::positions ? positions
                                     : gather_along(graph, joined, axes.first, positions);
}

}  // namespace headrace

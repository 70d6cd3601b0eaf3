#include "kernels/rank/window.hpp"

#include <algorithm>
#include <ranges>

#include "kernels/rank/operator.hpp"
#include "kernels/scalar/convert.hpp"
#include "kernels/shape/known.hpp"

namespace headrace::ranking {
namespace {

/// Past these, a network takes too long to compile, and a GPU runs out of registers.
Index most_in_network(DType dtype) { return size_of(dtype) == 8 ? 81 : 128; }

/// A greater box is taken an axis at a time, so that no tile needs all its halos at once.
constexpr double kMostInOneBox = 1 << 15;

template <class T>
std::vector<T> permuted(const std::vector<T>& items, const AxisOrder& order) {
  std::vector<T> result;
  for (const Axis axis : order) result.push_back(items[axis]);
  return result;
}

/// The order in memory, but the last axis must be a long one, since kernels run along rows.
AxisOrder working_order(const Node* input) {
  constexpr Index kLongEnough = 24;
  const Index wanted = std::min(kLongEnough, std::ranges::max(input->shape));
  AxisOrder order = memory_order(input);
  while (input->shape[order.back()] < wanted) std::ranges::rotate(order, order.end() - 1);
  return order;
}

Shape sizes_of(const Window& window) {
  Shape sizes;
  for (const WindowAxis& axis : window.axes) sizes.push_back(axis.size);
  return sizes;
}

/// In floating point, since it may be past any integer.
double box_volume(const Window& window) {
  double product = 1;
  for (const WindowAxis& axis : window.axes) product *= static_cast<double>(axis.size);
  return product;
}

Footprint whole_footprint(const Shape& shape) {
  return {shape, std::vector<std::uint8_t>(volume(shape), 1)};
}

/// The part of a box that a network takes. Spreading the keys beforehand does the rest.
Footprint core_of_box(Shape sizes) {
  constexpr Index kMostWhole = 27;
  constexpr Index kLongest = 9;
  constexpr Index kAligned = 8;  // spreads by multiples of this move whole groups of keys
  if (volume(sizes) <= kMostWhole) return whole_footprint(sizes);
  int axes_left = 2;
  for (Index& size : sizes | std::views::reverse) {
    if (size == 1) continue;
    if (size > kLongest) size = kAligned;
    if (axes_left-- <= 0) size = 1;
  }
  return whole_footprint(sizes);
}

std::optional<Footprint> known_footprint(const Node* footprint) {
  const auto values = known_values(footprint);
  if (!values) return std::nullopt;
  return Footprint{footprint->shape, {values->begin(), values->end()}};
}

/// Sets the method, and returns the arrays that it reads beside the input.
std::vector<const Node*> choose_method(Graph& graph, Recipe& recipe, const Window& window) {
  const Shape sizes = sizes_of(window);
  const bool is_flat = window.heights == nullptr;
  if (recipe.is_extreme() && is_flat && window.footprint == nullptr) {
    recipe.use_network(core_of_box(sizes));
    return {};
  }
  const Node* footprint = window.footprint;
  if (footprint == nullptr) footprint = filled(graph, 1, DType::boolean, sizes);
  if (!is_flat) {
    recipe.method = Method::highest;
    return {footprint, window.heights};
  }
  const auto known = known_footprint(footprint);
  if (known && known->count() > 0 && known->count() <= most_in_network(recipe.dtype)) {
    recipe.use_network(*known);
    return {};
  }
  recipe.method = recipe.is_extreme() ? Method::greatest : Method::ranked;
  return {footprint};
}

const Node* filter(Graph& graph, const Node* input, Window window, Rank rank, bool reversed) {
  if (volume(input->shape) == 0) return input;
  if (input->rank() == 0) {
    window.axes.emplace_back();
    for (const Node** array : {&input, &window.footprint, &window.heights}) {
      if (*array != nullptr) *array = graph.reshape(*array, {1});
    }
    return graph.reshape(filter(graph, input, window, rank, reversed), {});
  }
  const AxisOrder order = working_order(input);
  window.axes = permuted(window.axes, order);
  for (const Node** array : {&input, &window.footprint, &window.heights}) {
    if (*array != nullptr) *array = graph.transpose(*array, order);
  }
  Recipe recipe{.dtype = input->dtype,
                .shape = input->shape,
                .axes = window.axes,
                .outside = window.outside,
                .reversed = reversed,
                .rank = rank};
  std::vector<const Node*> inputs = choose_method(graph, recipe, window);
  inputs.insert(inputs.begin(), input);
  AxisOrder back(order.size());
  for (Axis axis = 0; axis < order.size(); ++axis) back[order[axis]] = axis;
  return graph.transpose(graph.apply(make_operator(std::move(recipe)), std::move(inputs)), back);
}

const Node* box_filter(Graph& graph, const Node* input, Window window, bool reversed) {
  // Whatever the border, nothing new lies more than twice the extent away.
  for (Axis i = 0; i < input->rank(); ++i) {
    WindowAxis& axis = window.axes[i];
    const Index after = std::min(axis.after(), 2 * input->shape[i]);
    axis.before = std::min(axis.before, 2 * input->shape[i]);
    axis.size = axis.before + 1 + after;
  }
  if (box_volume(window) == 1) return input;
  if (box_volume(window) <= kMostInOneBox) return filter(graph, input, window, kLast, reversed);
  for (Axis i = 0; i < input->rank(); ++i) {
    if (window.axes[i].size == 1) continue;
    Window line{std::vector<WindowAxis>(input->rank()), window.outside};
    line.axes[i] = window.axes[i];
    input = filter(graph, input, line, kLast, reversed);
  }
  return input;
}

}  // namespace

const Node* extreme_filter(Graph& graph, const Node* input, const Window& window, Extreme extreme) {
  const bool reversed = extreme == Extreme::least;
  const bool is_box = window.footprint == nullptr && window.heights == nullptr;
  return is_box ? box_filter(graph, input, window, reversed)
                : filter(graph, input, window, kLast, reversed);
}

const Node* rank_filter(Graph& graph, const Node* input, const Window& window, Rank rank) {
  return filter(graph, input, window, rank, false);
}

}  // namespace headrace::ranking

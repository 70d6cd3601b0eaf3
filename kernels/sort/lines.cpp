#include "kernels/sort/lines.hpp"

#include <algorithm>

namespace headrace {

Index LineAxes::length(const Shape& shape) const {
  return volume({shape.begin() + first, shape.begin() + end});
}

Shape LineAxes::across(Shape shape) const {
  shape.erase(shape.begin() + first, shape.begin() + end);
  return shape;
}

TileLines LineAxes::in_tile(const Box& box) const {
  const Shape shape = shape_of(box);
  const auto along = static_cast<UInt32>(length(shape));
  const auto inner = static_cast<UInt32>(volume({shape.begin() + end, shape.end()}));
  return {static_cast<UInt32>(volume(across(shape))), along, inner, TileDivisor(inner),
          TileDivisor(along)};
}

Lines lines_along(Graph& graph, const Node* array, const std::vector<Axis>& axes) {
  const auto is_across = [&](Axis axis) { return std::ranges::count(axes, axis) == 0; };
  AxisOrder order = memory_order(array);
  auto first = std::ranges::find_if_not(order, is_across);
  if (std::any_of(first, first + std::ssize(axes), is_across)) {
    first = std::ranges::stable_partition(order, is_across).begin();
  }
  const auto at = static_cast<Axis>(first - order.begin());
  return {graph.transpose(array, order), {at, at + axes.size()}, order};
}

AxisOrder ascending_order(const AxisOrder& order) {
  AxisOrder places = c_order(order.size());
  std::ranges::sort(places, {}, [&](Axis place) { return order[place]; });
  return places;
}

}  // namespace headrace

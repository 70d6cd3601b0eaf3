#pragma once

#include <vector>

#include "core/graph/graph.hpp"
#include "kernels/sort/lines.cuh"

namespace headrace {

/// Neighbouring axes, from `first` up to `end`, whose elements in C order make up a line.
struct LineAxes {
  Axis first = 0;
  Axis end = 0;

  [[nodiscard]] bool holds(Axis axis) const { return first <= axis && axis < end; }
  [[nodiscard]] Index length(const Shape& shape) const;
  /// The shape without these axes.
  [[nodiscard]] Shape across(Shape shape) const;
  [[nodiscard]] TileLines in_tile(const Box& box) const;
};

/// An array, transposed so that the axes of its lines are neighbours.
struct Lines {
  const Node* array = nullptr;
  LineAxes axes;
  AxisOrder order;  // the axis of the original that each one is

  [[nodiscard]] Index length() const { return axes.length(array->shape); }
  [[nodiscard]] Shape across() const { return axes.across(array->shape); }
};

/// The lines along `axes`, with their elements in any order. The array stays as it lies in memory
/// if the axes are neighbours there, and otherwise they go last.
Lines lines_along(Graph& graph, const Node* array, const std::vector<Axis>& axes);

/// The transposition that puts distinct axes, which lie in this order, in ascending order.
AxisOrder ascending_order(const AxisOrder& order);

}  // namespace headrace

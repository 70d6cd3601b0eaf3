#pragma once

#include <optional>
#include <vector>

#include "core/expr/call.hpp"
#include "kernels/rank/window.hpp"

namespace headrace::ranking {

/// A window as SciPy's arguments give it: its lists, and its arrays' axes, go with `axes`.
struct Request {
  std::vector<Axis> axes;
  std::vector<WindowAxis> along;
  double outside = 0;
  const Node* footprint = nullptr;  // null if it is known to be all true
  const Node* heights = nullptr;
  std::optional<Index> count;  // of the footprint's elements, unless a file decides it

  /// From size, footprint, structure (if the function has it), mode, cval, origin, and axes or
  /// axis.
  static Request grey(const Call& call, const Node* input);
  /// From structure, border_value, origin and axes.
  static Request binary(const Call& call, const Node* input);

  [[nodiscard]] bool is_flat_box() const { return footprint == nullptr && heights == nullptr; }

  /// Reflected in its origin, as a dilation takes it.
  [[nodiscard]] Request mirrored(const Context& context) const;

  /// For an input of so many dimensions, as SciPy lays out a separable filter.
  [[nodiscard]] Window by_axes(std::size_t dimensions) const;
  /// As it lays out any other: a footprint's axes are in the input's order, whatever that of
  /// `axes`.
  [[nodiscard]] Window by_footprint(Graph& graph, std::size_t dimensions) const;
};

/// The argument "input", which must be real.
const Node* real_input(const Call& call);

/// True within `connectivity` steps of the centre of a cube with sides of 3.
const Node* binary_structure(Graph& graph, Index dimensions, Index connectivity);

}  // namespace headrace::ranking

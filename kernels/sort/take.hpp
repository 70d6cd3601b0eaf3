#pragma once

#include <cstdint>
#include <vector>

#include "core/expr/call.hpp"

namespace headrace {

/// What becomes of an index that is out of bounds.
enum class Overrun : std::uint8_t { raise, wrap, clip };

/// An array of integers that indexes one axis.
struct AxisIndex {
  Axis axis = 0;
  const Node* indices = nullptr;
  Axis named = 0;  // the axis as the user counts it
};

/// As np.asarray, but an empty list is of integers.
const Node* index_array(Graph& graph, const Value& value);

/// Indexes ascending axes at once. The indices broadcast together, and their axes go in front of
/// the one at `position` among those that are left.
const Node* take(const Context& context, const Node* array, const std::vector<AxisIndex>& indices,
                 Axis position, Overrun overrun = Overrun::raise);

/// For indices of the array's rank, with which its other axes broadcast.
const Node* take_along(const Context& context, const Node* array, const AxisIndex& index);

}  // namespace headrace

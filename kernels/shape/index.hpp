#pragma once

#include "core/expr/call.hpp"

namespace headrace {

/// array[index], for NumPy's basic indices: integers, slices, None and an ellipsis.
const Node* indexed(Graph& graph, const Node* array, const Value& index);

/// The same, but arrays and lists of integers may be among them.
const Node* subscripted(const Context& context, const Node* array, const Value& index);

}  // namespace headrace

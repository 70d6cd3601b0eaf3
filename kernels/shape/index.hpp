#pragma once

#include <vector>

#include "core/expr/argument.hpp"

namespace headrace {

/// What stands between the commas of an index.
std::vector<Value> index_items(const Value& index);
/// One item for each axis of the array, and a None for each new one.
std::vector<Value> spelled_out(const Value& index, const Node* array);
[[noreturn]] void refuse_index(const Value& item);

/// array[index], for NumPy's basic indices: integers, slices, None and an ellipsis.
const Node* indexed(Graph& graph, const Node* array, const Value& index);

}  // namespace headrace

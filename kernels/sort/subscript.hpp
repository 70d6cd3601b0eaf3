#pragma once

#include "core/expr/call.hpp"

namespace headrace {

/// array[index], where arrays and lists of integers may be among the basic indices.
const Node* subscripted(const Context& context, const Node* array, const Value& index);

}  // namespace headrace

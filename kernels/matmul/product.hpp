#pragma once

#include "core/expr/call.hpp"

namespace headrace {

/// [batch..., m, k] times [batch..., k, n], where k is at least 1. Either side may lack the batch,
/// and may then be a vector [k]. Both have one inexact dtype. `shape` is the result's.
const Node* matrix_product(const Context& context, const Node* a, const Node* b,
                           const Shape& shape);

}  // namespace headrace

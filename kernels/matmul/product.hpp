#pragma once

#include "core/expr/definition.hpp"
#include "core/graph/graph.hpp"

namespace headrace {

/// [batch..., m, k] times [batch..., k, n], where k is at least 1. Either side may lack the batch,
/// and may then be a vector [k]. Both have one inexact dtype. `shape` is the result's.
const Node* matrix_product(Graph& graph, const Node* a, const Node* b, const Shape& shape,
                           Precision precision);

}  // namespace headrace

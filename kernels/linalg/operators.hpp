#pragma once

#include "core/graph/graph.hpp"
#include "kernels/linalg/batch.cuh"

namespace headrace::linalg {

/// Of `matrices` [batch..., n, n], whose dtype is single or double, real or complex.
const Node* factorisation(Graph& graph, const Node* matrices, Method method);

/// The solutions for `sides` [batch..., n, columns...], given `factors` of that batch and dtype.
const Node* substitution(Graph& graph, const Node* factors, const Node* sides, Method method);

}  // namespace headrace::linalg

#pragma once

#include "core/graph/graph.hpp"
#include "kernels/statistics/binners.cuh"

namespace headrace {

/// The targets of a Pursuit, uint64 [2 × sought, across the lines...], one digit further on.
/// `counts` is what `count_digits` gave for `digit` and `prefixes`.
const Node* pursued(Graph& graph, const Node* targets, const Node* counts, const KeyDigit& digit,
                    const Node* prefixes);

}  // namespace headrace

#pragma once

#include "core/expr/call.hpp"
#include "kernels/sort/lines.hpp"
#include "kernels/statistics/binners.cuh"

namespace headrace {

/// How many elements of a real array, which is not empty, lie in each bin, as int64. They are
/// compared in the dtype of `edges`: float32, float64, int64 or uint64.
const Node* count_between(Graph& graph, const Node* array, const Node* edges);

/// The same, but the sum of their real `weights` instead, as float64.
const Node* weigh_between(const Context& context, const Node* array, const Node* weights,
                          const Node* edges);

/// The counts of a DigitBinner, as int64 [across the lines..., bin]. `prefixes` is null, or uint64
/// [entry, across the lines...].
const Node* count_digits(Graph& graph, const Lines& lines, const KeyDigit& digit,
                         const Node* prefixes);

}  // namespace headrace

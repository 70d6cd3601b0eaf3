#pragma once

#include <optional>
#include <vector>

#include "core/graph/graph.hpp"

namespace headrace {

/// For each axis of a gather's source, the axis of the result that it follows. The axes with none
/// are indexed, and are neighbours.
using GatherAxes = std::vector<std::optional<Axis>>;

/// Picks elements of `source`. `places` is of integers, has the result's rank, and counts in C
/// order through the indexed axes. Each must be in bounds, even where a Requirement fails. Axes of
/// extent 1 broadcast.
const Node* gather(Graph& graph, const Node* source, const GatherAxes& axes, const Node* places);

/// The same for arrays of one rank, of which one axis is indexed.
const Node* gather_along(Graph& graph, const Node* source, Axis axis, const Node* places);

}  // namespace headrace

#pragma once

#include <vector>

#include "core/graph/graph.hpp"

namespace headrace {

inline constexpr std::size_t kMaxJoinedParts = 256;

/// Of arrays that have one dtype, and one shape but for `axis`. A step reads only the parts that it
/// touches.
const Node* concatenated(Graph& graph, std::vector<const Node*> parts, Axis axis);

/// `count` indices along one axis, from `start` and `step` apart.
const Node* slice_along(Graph& graph, const Node* array, Axis axis, Index start, Index count,
                        Index step = 1);

}  // namespace headrace

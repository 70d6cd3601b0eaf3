#pragma once

#include "core/graph/graph.hpp"

namespace headrace {

/// 0 to count - 1, as int64. It is made on the device, a tile at a time.
const Node* iota(Graph& graph, Index count);

bool is_iota(const Node* node);

}  // namespace headrace

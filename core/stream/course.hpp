#pragma once

#include <map>
#include <vector>

#include "core/graph/graph.hpp"

namespace headrace {

/// How an array grows with the streams: along `axis`, by `indices` for every `frames` of theirs.
struct Course {
  Axis axis = 0;
  Index indices = 1;
  Index frames = 1;
};

using Courses = std::map<const Node*, Course>;

/// Follows the first axis of the streams, which have the huge length `frames`, through every node.
Courses trace_courses(Graph& graph, Index frames);

/// An Application's rule for the growing axis of an input, or null.
const AxisRule* rule_along(const Node* node, std::size_t input, const Courses& courses);

/// The input whose growing axis the node folds, or null.
const Node* folded_stream(const Node* node, const Courses& courses);

/// Refuses a result that cannot be made in one pass over the streams, with the reason.
void check_one_pass(const Node* root, const Courses& courses);

}  // namespace headrace

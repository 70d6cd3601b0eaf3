#pragma once

#include <exception>
#include <map>

#include "core/graph/graph.hpp"
#include "core/plan/region.hpp"

namespace headrace {

/// Thrown where spans cannot express what a node needs, so that it must read a temporary.
struct Unfusable : std::exception {};

/// The region that a node is computed in when `wanted` is asked of it.
Region computed_region(const Node* node, Region wanted);

/// What an operator needs of an input for a region of its result. An axis that it folds is whole
/// unless `folds` has it already.
Region needed_region(const Node* node, std::size_t input, const Region& result,
                     std::map<Axis, Span>& folds);

/// The region of a viewed array that a region of the view needs.
Region viewed_region(const Region& region, const AxisMap& map);

}  // namespace headrace

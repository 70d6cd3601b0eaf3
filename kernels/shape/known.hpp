#pragma once

#include <optional>
#include <vector>

#include "core/graph/graph.hpp"

namespace headrace {

inline constexpr Index kMaxKnownElements = Index{1} << 16;

/// The values, in C order, of a real array of at most kMaxKnownElements that is made of numbers,
/// lists and ranges by views and elementwise functions, and so can be known before any work.
std::optional<std::vector<double>> known_values(const Node* node);

}  // namespace headrace

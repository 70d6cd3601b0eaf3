#pragma once

#include <vector>

#include "kernels/filter/request.hpp"

namespace headrace::linear {

/// Past this many terms, float32 sums would lose too much.
inline constexpr Index kMostFloat32Terms = 1024;

/// Correlates along each window in turn, with its weights.
const Node* separable_filter(const Request& request, const std::vector<Window>& windows,
                             const std::vector<std::vector<double>>& weights);

/// The mean along each window in turn.
const Node* box_filter(const Request& request, const std::vector<Window>& windows);

}  // namespace headrace::linear

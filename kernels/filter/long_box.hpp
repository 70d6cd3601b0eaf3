#pragma once

#include "kernels/filter/stencil.hpp"

namespace headrace::linear {

/// A box along one axis, in a time that does not grow with its size. The stencil sums in float64,
/// and its input and result have one dtype: float32, float64 or a short integer.
const Node* apply_long_box(Graph& graph, const std::string& name, const Stencil& stencil,
                           const Node* input);

}  // namespace headrace::linear

#pragma once

#include "kernels/filter/stencil.hpp"

namespace headrace::linear {

/// A box along one axis, in a time that does not grow with its size. The stencil's input and result
/// are of its working type, and it sums in float64.
const Node* apply_long_box(Graph& graph, const std::string& name, const Stencil& stencil,
                           const Node* input);

}  // namespace headrace::linear

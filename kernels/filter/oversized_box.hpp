#pragma once

#include "core/expr/call.hpp"
#include "kernels/filter/stencil.hpp"

namespace headrace::linear {

/// Whether a box is several times as long as its axis, and so mostly adds the same values again.
bool is_oversized(const Stencil& box);

/// In float64, from boxes of about the axis's length and multiples of what lies beyond them.
const Node* apply_oversized_box(const Context& context, const std::string& name, const Stencil& box,
                                const Node* input);

}  // namespace headrace::linear

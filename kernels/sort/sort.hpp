#pragma once

#include <cstdint>

#include "core/expr/call.hpp"
#include "kernels/sort/lines.hpp"

namespace headrace {

enum class Sorted : std::uint8_t {
  values,         // of which -0.0 may come before an earlier 0.0
  stable_values,  // with equal ones in their first order
  positions,      // int64, and stable
};

/// Sorts each line in NumPy's order, with NaN last. In the result one axis stands for `axes`.
const Node* sort_lines(const Context& context, const Node* array, LineAxes axes, Sorted wanted);

}  // namespace headrace

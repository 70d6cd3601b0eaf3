#pragma once

#include <vector>

#include "core/expr/argument.hpp"
#include "kernels/filter/border.cuh"

namespace headrace {

Border border_of(const Argument& mode);

/// An argument that is given once for all the axes, or once for each.
std::vector<Argument> per_axis(const Argument& argument, std::size_t count);

}  // namespace headrace

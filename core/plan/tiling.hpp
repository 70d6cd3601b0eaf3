#pragma once

#include "core/plan/plan.hpp"

namespace headrace {

/// Gives the sweep the best tiling that fits the limits or, if none does, the smallest.
void choose_tiling(Sweep& sweep, const Limits& limits);

[[nodiscard]] bool fits(const Estimate& estimate, const Limits& limits);

}  // namespace headrace

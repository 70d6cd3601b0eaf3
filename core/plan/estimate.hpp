#pragma once

#include "core/base/alignment.hpp"
#include "core/plan/plan.hpp"

namespace headrace {

/// What a step costs whatever its size.
inline constexpr double kStepSeconds = 100e-6;

/// Lays out the sweep's buffers for its tiling, and fills in its estimate. Memory is exact. Time
/// comes from rough, fixed rates, and serves only to rank one tiling or fusion against another.
void assess(Sweep& sweep, const Limits& limits);

}  // namespace headrace

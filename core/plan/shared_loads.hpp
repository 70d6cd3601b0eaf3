#pragma once

#include <set>

#include "core/plan/plan.hpp"

namespace headrace {

/// Merges loads that overlap, so that each element crosses once. An operator takes each `exact`
/// tile as it is, so one that is merged into a larger is copied out again on the device.
void share_loads(Sweep& sweep, const std::set<std::size_t>& exact);

/// The loops that keep loads of one array apart, as the rows and columns of `x.T @ x` do.
LoopSet separating_loops(const Sweep& sweep);

}  // namespace headrace

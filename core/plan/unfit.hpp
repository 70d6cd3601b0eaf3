#pragma once

#include <memory>
#include <vector>

#include "core/plan/plan.hpp"

namespace headrace {

/// Refuses a job whose sweeps, at their smallest, do not all fit, and says what would.
[[noreturn]] void refuse_unfit(const std::vector<std::shared_ptr<const Sweep>>& sweeps,
                               const Limits& limits);

}  // namespace headrace

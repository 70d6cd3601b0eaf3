#pragma once

#include "core/plan/plan.hpp"

namespace headrace {

/// Makes a task store a state for each part of its fold, in the temporary `number`. Returns
/// the sweep that stores its result instead.
Sweep merge_of(Task& task, Sweep& sweep, std::size_t number, const Limits& limits);

}  // namespace headrace

#pragma once

#include <string>

#include "core/plan/plan.hpp"

namespace headrace {

/// A text of what decides the bits that each segment stores, and where. It leaves out how many
/// buffers and streams carry them.
std::string outline_of(const Plan& plan);

}  // namespace headrace

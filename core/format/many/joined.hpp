#pragma once

#include <string>
#include <vector>

#include "core/format/format.hpp"

namespace headrace {

/// Many files as one array: stacked along a new first axis, or joined as `concat` says.
Input open_joined(const Files& files, const InputSpec& spec, std::vector<std::string> paths);

}  // namespace headrace

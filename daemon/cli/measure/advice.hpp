#pragma once

#include <string>
#include <vector>

#include "proto/json.hpp"

namespace headrace::cli {

/// What is wrong in what `doctor` has found, and what to do about it.
std::vector<std::string> advice_for(const proto::Json& found);

}  // namespace headrace::cli

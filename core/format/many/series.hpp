#pragma once

#include <memory>

#include "core/format/format.hpp"
#include "core/format/many/name_pattern.hpp"

namespace headrace {

/// One file for each index of the array's first axis.
std::unique_ptr<Output> plan_series(const Files& files, const Format& format, const NewArray& array,
                                    NamePattern pattern, bool overwrite);

}  // namespace headrace

#pragma once

#include "core/format/format.hpp"

namespace headrace::tiff {

Input open_tiff(const Files& files, const InputSpec& spec);

}  // namespace headrace::tiff

#pragma once

#include "core/format/format.hpp"

namespace headrace {

Format npy_format();

/// All that comes before the elements.
std::string npy_header_for(const NewArray& array);

}  // namespace headrace

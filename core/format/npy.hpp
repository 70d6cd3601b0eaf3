#pragma once

#include "core/format/format.hpp"

namespace headrace {

Format npy_format();

}  // namespace headrace

#pragma once

#include "core/format/format.hpp"

namespace headrace {

Format raw_format();

}  // namespace headrace

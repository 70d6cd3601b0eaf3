#pragma once

#include "core/format/format.hpp"

namespace headrace {

Format tiff_format();

}  // namespace headrace

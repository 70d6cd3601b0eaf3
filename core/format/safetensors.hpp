#pragma once

#include "core/format/format.hpp"

namespace headrace {

Format safetensors_format();

}  // namespace headrace

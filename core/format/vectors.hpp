#pragma once

#include "core/format/format.hpp"

namespace headrace {

Format vectors_format();

}  // namespace headrace

#pragma once

#include "core/base/units.hpp"

namespace headrace {

/// Every buffer on a device starts at a multiple of this, which suits wide loads and the libraries.
inline constexpr Index kBufferAlignment = 256;

}  // namespace headrace

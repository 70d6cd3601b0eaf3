#pragma once

#include <cstdint>

namespace headrace {

enum class Priority : std::uint8_t { low, normal, high };

}  // namespace headrace

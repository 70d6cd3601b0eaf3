#pragma once

#include <cstdint>

#include "core/format/codec/codec.hpp"

namespace headrace {

inline constexpr Index kCrc32cBytes = 4;

/// `before` is the checksum of what precedes the bytes.
std::uint32_t crc32c(ConstBytes bytes, std::uint32_t before = 0);

/// Only decodes: it checks and drops the little-endian checksum after the data.
CodecPointer crc32c_codec();

}  // namespace headrace

#pragma once

#include <cstdint>

#include "core/format/codec/codec.hpp"

namespace headrace {

inline constexpr Index kCrc32cBytes = 4;

/// `before` is the checksum of what precedes the bytes.
std::uint32_t crc32c(ConstBytes bytes, std::uint32_t before = 0);

/// Appends the checksum, little-endian.
CodecPointer crc32c_codec();

}  // namespace headrace

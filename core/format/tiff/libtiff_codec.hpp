#pragma once

#include <cstdint>

#include "core/format/codec/codec.hpp"

namespace headrace::tiff {

/// libtiff's LZW or PackBits, for encoding whole rows. A `Directory` decodes them.
CodecPointer libtiff_codec(std::uint16_t compression, Index row_bytes);

}  // namespace headrace::tiff

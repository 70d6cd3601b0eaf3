#pragma once

#include <cstdint>
#include <string>

#include "core/format/codec/codec.hpp"

namespace headrace {

// The settings matter only for encoding.

CodecPointer zstd_codec(int level, bool checksum);
/// Deflate, in the wrapping of RFC 1950.
CodecPointer zlib_codec(int level);
/// Deflate, in the wrapping of RFC 1952.
CodecPointer gzip_codec(int level);
/// Only decodes: one LZ4 block after its decoded size in four bytes, as numcodecs has it.
CodecPointer lz4_codec();

struct BloscSettings {
  enum class Shuffle : std::uint8_t { none, bytes, bits };

  std::string compressor = "lz4";
  int level = 5;
  Shuffle shuffle = Shuffle::bytes;
  Index element_bytes = 1;
};
CodecPointer blosc_codec(BloscSettings settings);

}  // namespace headrace

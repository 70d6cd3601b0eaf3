// The codecs that only HDF5 has.
#pragma once

#include <cstdint>

#include "core/format/codec/codec.hpp"

namespace headrace::hdf5 {

CodecPointer fletcher32_codec();
/// It only decodes.
CodecPointer lzf_codec();
/// LZ4 in blocks, as the filter 32004 frames it.
CodecPointer blocked_lz4_codec();

struct BitshuffleSettings {
  /// As the filter numbers them.
  enum class Compressor : std::uint8_t { none = 0, lz4 = 2, zstd = 3 };

  Index element_bytes = 1;
  Index block_elements = 0;  // 0 is the filter's default
  Compressor compressor = Compressor::none;
  int level = 0;
};
CodecPointer bitshuffle_codec(const BitshuffleSettings& settings);

}  // namespace headrace::hdf5

// The frame that the LZ4 and bitshuffle filters share: the decoded size in 8 bytes and a block's in
// 4, and then each block after its stored size in 4, all big-endian.
#pragma once

#include <lz4.h>

#include <algorithm>
#include <boost/endian/conversion.hpp>
#include <string_view>

#include "core/array/workspace.hpp"

namespace headrace::hdf5 {

inline constexpr Index kFrameHeaderBytes = 12;
inline constexpr Index kBlockHeaderBytes = 4;

class BlockReader {
 public:
  BlockReader(std::string_view codec, ConstBytes from) : codec_(codec), rest_(from) {}

  void require(bool holds, std::string_view otherwise) const {
    if (!holds) throw Error(ErrorKind::input, "{}: {}", codec_, otherwise);
  }

  /// Cuts `to` down to the decoded size, and returns a block's.
  Index header(Bytes& to) {
    const std::uint64_t total = boost::endian::load_big_u64(digits(take(8)));
    require(total <= to.size(), "it decodes to more than a chunk");
    to = to.first(total);
    return number();
  }

  ConstBytes block() { return take(number()); }

  ConstBytes take(Index bytes) {
    require(bytes <= std::ssize(rest_), "its data ends too soon");
    return std::exchange(rest_, rest_.subspan(bytes)).first(bytes);
  }

  void expand_lz4(ConstBytes from, Bytes to) const {
    require(std::max(from.size(), to.size()) <= LZ4_MAX_INPUT_SIZE &&
                LZ4_decompress_safe(
                    reinterpret_cast<const char*>(from.data()), reinterpret_cast<char*>(to.data()),
                    static_cast<int>(from.size()), static_cast<int>(to.size())) == std::ssize(to),
            "a block's data is wrong");
  }

 private:
  static const unsigned char* digits(ConstBytes bytes) {
    return reinterpret_cast<const unsigned char*>(bytes.data());
  }
  Index number() { return boost::endian::load_big_u32(digits(take(kBlockHeaderBytes))); }

  std::string_view codec_;
  ConstBytes rest_;
};

/// The caller gives it room enough.
class BlockWriter {
 public:
  BlockWriter(Bytes to, Index total, Index block_bytes) : to_(to) {
    boost::endian::store_big_u64(digits(0), total);
    boost::endian::store_big_u32(digits(8), block_bytes);
  }

  /// `fill` returns how much of its room it has used.
  void block(const auto& fill) {
    const Index bytes = fill(to_.subspan(size_ + kBlockHeaderBytes));
    boost::endian::store_big_u32(digits(size_), bytes);
    size_ += kBlockHeaderBytes + bytes;
  }

  [[nodiscard]] Index size() const { return size_; }

 private:
  unsigned char* digits(Index at) { return reinterpret_cast<unsigned char*>(to_.data() + at); }

  Bytes to_;
  Index size_ = kFrameHeaderBytes;
};

/// Returns 0 if the result does not fit.
inline Index compress_lz4(ConstBytes from, Bytes to) {
  return LZ4_compress_default(
      reinterpret_cast<const char*>(from.data()), reinterpret_cast<char*>(to.data()),
      static_cast<int>(from.size()),
      static_cast<int>(std::min<std::size_t>(to.size(), LZ4_MAX_INPUT_SIZE)));
}

}  // namespace headrace::hdf5

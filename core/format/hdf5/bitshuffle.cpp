// Each block holds the lowest bit of all its elements, then the next bit, and so on: a shuffle of
// bytes, and then of the bits in each plane. Elements past the last multiple of 8 stay as they are.
#include <array>
#include <cstring>
#include <vector>

#include "core/format/codec/compressors.hpp"
#include "core/format/codec/shuffle.hpp"
#include "core/format/hdf5/blocks.hpp"
#include "core/format/hdf5/codecs.hpp"

namespace headrace::hdf5 {
namespace {

using Compressor = BitshuffleSettings::Compressor;

constexpr Index kGroup = 8;
/// Two blocks for each thread lie outside the host budget. Detectors write 8 to 16 KiB.
constexpr Index kMostBlockBytes = 4 * kMiB;

using Vector = std::uint64_t __attribute__((vector_size(16)));
using Square = std::array<Vector, kGroup>;

/// Exchanges the off-diagonal quarters of every square of 2 × kSide bits.
template <unsigned kSide, std::uint8_t kMask>
[[gnu::always_inline]] inline void exchange_quarters(Square& rows) {
  constexpr std::uint64_t kInEveryByte = 0x0101010101010101;
#pragma GCC unroll 8
  for (unsigned row = 0; row < kGroup; ++row) {
    if ((row & kSide) != 0) continue;
    const Vector differences = ((rows[row] >> kSide) ^ rows[row + kSide]) & (kMask * kInEveryByte);
    rows[row + kSide] ^= differences;
    rows[row] ^= differences << kSide;
  }
}

[[gnu::always_inline]] inline void transpose_columns(const std::byte* from, std::byte* to,
                                                     Index row_bytes, Index columns) {
  Square rows{};
#pragma GCC unroll 8
  for (Index i = 0; i < kGroup; ++i) std::memcpy(&rows[i], from + (i * row_bytes), columns);
  exchange_quarters<4, 0x0f>(rows);
  exchange_quarters<2, 0x33>(rows);
  exchange_quarters<1, 0x55>(rows);
#pragma GCC unroll 8
  for (Index i = 0; i < kGroup; ++i) std::memcpy(to + (i * row_bytes), &rows[i], columns);
}

/// In each column of 8 rows of bytes, bit j of row i becomes bit i of row j.
void transpose_bits(ConstBytes from, Bytes to) {
  constexpr Index kLanes = sizeof(Vector);
  const Index row_bytes = std::ssize(from) / kGroup;
  Index at = 0;
  for (; at + kLanes <= row_bytes; at += kLanes)
    transpose_columns(&from[at], &to[at], row_bytes, kLanes);
  if (at < row_bytes) transpose_columns(&from[at], &to[at], row_bytes, row_bytes - at);
}

class Bitshuffle final : public Codec {
 public:
  explicit Bitshuffle(const BitshuffleSettings& settings)
      : size_(settings.element_bytes),
        block_bytes_(size_ * (settings.block_elements > 0
                                  ? settings.block_elements
                                  : std::max<Index>(round_down(8 * kKiB / size_, kGroup), 128))),
        compressor_(settings.compressor),
        bytes_(shuffle_codec(size_)),
        zstd_(zstd_codec(settings.level, false)) {}

  [[nodiscard]] std::string name() const override {
    if (compressor_ == Compressor::none) return "bitshuffle";
    return compressor_ == Compressor::lz4 ? "bitshuffle-lz4" : "bitshuffle-zstd";
  }

  [[nodiscard]] Index encoded_bound(Index bytes) const override {
    constexpr Index kSlackOfBlock = 80;
    if (compressor_ == Compressor::none) return bytes;
    return kFrameHeaderBytes + bytes + (bytes / 128) +
           ((ceil_div(bytes, std::min(block_bytes_, 2 * kKiB)) + 1) * kSlackOfBlock);
  }

  [[nodiscard]] Index decode(ConstBytes from, Bytes to) const override {
    BlockReader reader("bitshuffle", from);
    Index block_bytes = block_bytes_;
    if (compressor_ == Compressor::none) {
      reader.require(from.size() <= to.size(), "it decodes to more than a chunk");
      to = to.first(from.size());
    } else if (const Index stated = reader.header(to); stated > 0) {
      block_bytes = stated;
    }
    reader.require(block_bytes % (kGroup * size_) == 0 && to.size() % size_ == 0,
                   "its sizes do not suit its elements");
    const Index done = for_each_block(to, block_bytes, [&](Bytes block, Bytes rows, Bytes spare) {
      join_bits(expand(reader, rows), block, rows, spare);
    });
    std::ranges::copy(reader.take(std::ssize(to) - done), to.data() + done);
    return std::ssize(to);
  }

  [[nodiscard]] Index encode(ConstBytes from, Bytes to) const override {
    if (compressor_ == Compressor::none) {
      throw Error(ErrorKind::internal, "bitshuffle is written only with a compressor");
    }
    BlockWriter writer(to, std::ssize(from), block_bytes_);
    const Index done =
        for_each_block(from, block_bytes_, [&](ConstBytes block, Bytes rows, Bytes spare) {
          split_bits(block, rows, spare);
          writer.block([&](Bytes room) {
            return compressor_ == Compressor::lz4 ? compress_lz4(rows, room)
                                                  : zstd_->encode(rows, room);
          });
        });
    std::ranges::copy(from.subspan(done), to.data() + writer.size());
    return writer.size() + std::ssize(from) - done;
  }

 private:
  /// Gives `visit` each block, and two buffers of its size. Returns the bytes that the blocks
  /// cover.
  [[nodiscard]] Index for_each_block(auto plain, Index block_bytes, const auto& visit) const {
    const Index end = round_down(std::ssize(plain), kGroup * size_);
    const Index largest = std::min(block_bytes, end);
    if (largest > kMostBlockBytes) {
      throw Error(ErrorKind::input, "bitshuffle: a block of {} bytes is past the limit of {}",
                  largest, size_flag(kMostBlockBytes));
    }
    std::vector<std::byte> buffers(2 * largest);
    for (Index at = 0; at < end; at += block_bytes) {
      const Index bytes = std::min(block_bytes, end - at);
      visit(plain.subspan(at, bytes), Bytes(buffers).first(bytes), Bytes(buffers).last(bytes));
    }
    return end;
  }

  ConstBytes expand(BlockReader& reader, Bytes rows) const {
    if (compressor_ == Compressor::none) return reader.take(std::ssize(rows));
    if (compressor_ == Compressor::lz4) {
      reader.expand_lz4(reader.block(), rows);
    } else {
      reader.require(zstd_->decode(reader.block(), rows) == std::ssize(rows), "a block is short");
    }
    return rows;
  }

  void split_bits(ConstBytes block, Bytes rows, Bytes spare) const {
    const Index plane = std::ssize(block) / size_;
    std::ignore = bytes_->encode(block, rows);
    for (Index at = 0; at < std::ssize(block); at += plane) {
      std::ignore = groups_->encode(rows.subspan(at, plane), spare);
      transpose_bits(spare.first(plane), rows.subspan(at));
    }
  }

  /// `rows` may be `planes`.
  void join_bits(ConstBytes rows, Bytes block, Bytes planes, Bytes spare) const {
    const Index plane = std::ssize(block) / size_;
    for (Index at = 0; at < std::ssize(block); at += plane) {
      transpose_bits(rows.subspan(at, plane), spare);
      std::ignore = groups_->decode(spare.first(plane), planes.subspan(at));
    }
    std::ignore = bytes_->decode(planes, block);
  }

  Index size_;
  Index block_bytes_;
  Compressor compressor_;
  CodecPointer bytes_;
  CodecPointer groups_ = shuffle_codec(kGroup);
  CodecPointer zstd_;
};

}  // namespace

CodecPointer bitshuffle_codec(const BitshuffleSettings& settings) {
  return std::make_shared<Bitshuffle>(settings);
}

}  // namespace headrace::hdf5

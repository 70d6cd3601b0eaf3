#pragma once

#include <bit>
#include <string>
#include <vector>

#include "core/format/chunked_array.hpp"
#include "core/format/codec/chain.hpp"

namespace headrace::zarr {

/// Pieces, each a chunk or a smaller shard, packed together with an index of where they lie.
struct Sharding {
  static constexpr Index kMostPieces = Index{1} << 24;
  /// A piece's offset and its length, in eight bytes each. Both are kAbsent if it is not stored.
  static constexpr Index kEntryBytes = 16;
  static constexpr std::uint64_t kAbsent = ~std::uint64_t{0};

  Shape shape;
  Shape piece;
  AxisOrder order;  // of the index
  bool index_first = false;
  bool has_checksum = true;
  std::endian byte_order = std::endian::little;
  CodecChain codecs{{}, 0};  // of the whole shard
  Index most_bytes = 0;      // before those

  [[nodiscard]] Index pieces() const { return volume(shape) / volume(piece); }
  [[nodiscard]] Index index_bytes() const;
  /// Of the piece that holds the array's element at `position`.
  [[nodiscard]] Index entry_of(const Shape& position) const;
};

/// How an array lies in its folder, whichever version says so.
struct Scheme {
  Chunking chunking;                // of the innermost pieces
  CodecChain codecs{{}, 0};         // of those
  std::vector<Sharding> shardings;  // from the outermost
  std::string key_prefix;           // "c", or none
  char separator = '/';
  Index encoder_bytes = 0;  // that the codecs allocate to write a chunk

  /// Of what one file holds: a chunk, or a shard.
  [[nodiscard]] const Shape& file_shape() const;
  [[nodiscard]] Index file_count() const;
  /// The position of a chunk's first element.
  [[nodiscard]] Shape corner_of(const ChunkIndex& chunk) const;
  /// The file that holds the element at `position`: "c/0/12".
  [[nodiscard]] std::string key_of(const Shape& position) const;
  /// Whether the chunks are uncompressed, and large enough to be read or written in parts.
  [[nodiscard]] bool has_large_plain_chunks() const;
};

/// The index of the cell that holds `position`, in a grid of cells of that shape.
ChunkIndex cell_of(Shape position, const Shape& cell);

}  // namespace headrace::zarr

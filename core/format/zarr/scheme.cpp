#include "core/format/zarr/scheme.hpp"

#include <algorithm>
#include <functional>

#include "core/format/codec/crc32c.hpp"

namespace headrace::zarr {

Index Sharding::index_bytes() const {
  return (pieces() * kEntryBytes) + (has_checksum ? kCrc32cBytes : 0);
}

Index Sharding::entry_of(const Shape& position) const {
  Index entry = 0;
  for (const Axis axis : order) {
    entry = (entry * (shape[axis] / piece[axis])) + (position[axis] % shape[axis] / piece[axis]);
  }
  return entry;
}

const Shape& Scheme::file_shape() const {
  return shardings.empty() ? chunking.chunks : shardings.front().shape;
}

Index Scheme::file_count() const {
  Shape counts = chunking.shape;
  std::ranges::transform(counts, file_shape(), counts.begin(), ceil_div);
  return volume(counts);
}

Shape Scheme::corner_of(const ChunkIndex& chunk) const {
  Shape corner = chunk;
  std::ranges::transform(chunk, chunking.chunks, corner.begin(), std::multiplies());
  return corner;
}

std::string Scheme::key_of(const Shape& position) const {
  std::string key = key_prefix;
  for (const Index number : cell_of(position, file_shape())) {
    if (!key.empty()) key += separator;
    key += std::to_string(number);
  }
  return key.empty() ? "0" : key;
}

bool Scheme::has_large_plain_chunks() const {
  constexpr Index kLargestWhole = 4 * kMiB;
  return codecs.empty() && chunking.chunk_bytes() > kLargestWhole &&
         std::ranges::all_of(shardings, &CodecChain::empty, &Sharding::codecs);
}

ChunkIndex cell_of(Shape position, const Shape& cell) {
  std::ranges::transform(position, cell, position.begin(), std::divides());
  return position;
}

}  // namespace headrace::zarr

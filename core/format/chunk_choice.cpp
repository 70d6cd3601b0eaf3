#include "core/format/chunk_choice.hpp"

#include <algorithm>
#include <bit>

namespace headrace {
namespace {

// Large enough that a file for each costs little, and small enough to decode in a core's cache.
constexpr Index kUsualChunkBytes = 2 * kMiB;
constexpr Index kSmallestKept = 64 * kKiB;
constexpr Index kLargestKept = 64 * kMiB;

/// Halves the longest axis, the outermost among equals. The last counts for less, to keep rows
/// long.
Shape balanced_chunks(Shape chunks, Index most_elements) {
  constexpr Index kRowBias = 4;
  for (Index& extent : chunks) extent = std::max<Index>(extent, 1);
  while (volume(chunks) > most_elements) {
    Shape lengths = chunks;
    lengths.back() /= kRowBias;
    Index& longest = chunks[std::ranges::max_element(lengths) - lengths.begin()];
    longest = static_cast<Index>(std::bit_floor(static_cast<std::size_t>(longest - 1)));
  }
  return chunks;
}

}  // namespace

Shape chunks_for(const NewArray& array) {
  if (array.spec.chunks) return stated_extents(array, "chunks", *array.spec.chunks);
  const Index size = size_of(array.dtype);
  const Index source_bytes = volume(array.source_chunks) * size;
  if (source_bytes >= kSmallestKept && source_bytes <= kLargestKept) return array.source_chunks;
  Shape chunks = balanced_chunks(array.shape, kUsualChunkBytes / size);
  // Evened out, so that little is padding at the edges.
  for (Axis axis = 0; axis < chunks.size(); ++axis) {
    const Index extent = std::max<Index>(array.shape[axis], 1);
    const Index count = ceil_div(extent, chunks[axis]);
    if (count * chunks[axis] > extent + (extent / 8)) chunks[axis] = ceil_div(extent, count);
  }
  return chunks;
}

void limit_default_chunks(NewArray& array, Index most_bytes) {
  if (array.spec.chunks) return;
  const Index most = std::max(most_bytes, 2 * kSmallestKept) / size_of(array.dtype);
  const Shape chunks = chunks_for(array);
  if (volume(chunks) > most) array.source_chunks = balanced_chunks(chunks, most);
}

Shape stated_extents(const NewArray& array, std::string_view key, const Shape& stated) {
  Shape extents = stated.size() == 1 ? Shape(array.shape.size(), stated.front()) : stated;
  if (extents.size() != array.shape.size() || std::ranges::count(extents, 0) > 0) {
    throw Error(ErrorKind::invalid,
                "{}: {} needs a positive extent or -1 for each axis of the shape {}, not {}",
                array.spec.path, key, to_string(array.shape), to_string(stated));
  }
  for (Axis axis = 0; axis < extents.size(); ++axis) {
    if (extents[axis] < 0) extents[axis] = std::max<Index>(array.shape[axis], 1);
  }
  return extents;
}

}  // namespace headrace

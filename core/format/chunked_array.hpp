#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/array/array.hpp"
#include "core/format/encoding.hpp"

namespace headrace {

/// The most that one chunk may decode to.
inline constexpr Index kMaxChunkBytes = 4 * kGiB;

/// A chunk's number along each axis.
using ChunkIndex = std::vector<Index>;

/// An array as a regular grid of chunks. One at an edge has the full size too.
struct Chunking {
  Encoding encoding;
  Shape shape;
  Shape chunks;
  AxisOrder order;              // of the axes within a chunk; C order if empty
  std::vector<std::byte> fill;  // one element in the host's byte order; zero if empty
  Shape shards;                 // as in Layout

  /// Throws, naming `path`, unless the shape and the chunks are sound and within the limits.
  void check(const std::string& path, ErrorKind kind) const;
  /// With what its store needs. An output's is in C order, whatever the order within its chunks.
  [[nodiscard]] Layout layout(bool for_output, Index store_workspace_bytes) const;
  [[nodiscard]] Index chunk_bytes() const { return volume(chunks) * size_of(encoding.dtype); }
};

/// What a box has of one chunk.
struct ChunkPart {
  ChunkIndex index;
  Box within;        // the chunk
  Index offset = 0;  // of its first element, in the memory that holds the box
};

void for_each_chunk(const Shape& chunks, const Box& box, const Strides& strides,
                    const std::function<void(const ChunkPart&)>& visit);

/// Where a format keeps chunks, and how it encodes them.
class ChunkStore {
 public:
  /// One thread's way to a few neighbouring chunks. It may keep a file open between them.
  class Access {
   public:
    virtual ~Access() = default;

    /// Fills all of `chunk` that lies within the array, or returns false if none is stored.
    virtual bool load(const ChunkIndex& index, Bytes chunk) = 0;
    virtual void store(const ChunkIndex& index, ConstBytes chunk) = 0;
  };

  virtual ~ChunkStore() = default;

  [[nodiscard]] virtual Index workspace_bytes() const = 0;
  /// Many threads call this at once.
  virtual std::unique_ptr<Access> access(Workspace workspace) = 0;
};

std::shared_ptr<Array> chunked_array(Chunking chunking, std::shared_ptr<ChunkStore> store,
                                     bool for_output);

}  // namespace headrace

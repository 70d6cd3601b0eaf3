#pragma once

#include <functional>
#include <memory>

#include "core/format/chunked_array.hpp"
#include "core/format/file.hpp"

namespace headrace::zarr {

/// Where an uncompressed chunk lies. The file is null if it is missing.
struct PlainChunk {
  std::shared_ptr<File> file;
  Index offset = 0;
};

Layout plain_chunks_layout(const Chunking& chunking, bool for_output);

/// An array whose uncompressed chunks are read and written in place, so that they may be larger
/// than the host budget. Many threads call `open` at once.
std::shared_ptr<Array> plain_chunks(Chunking chunking, bool for_output,
                                    std::function<PlainChunk(const ChunkIndex&)> open);

}  // namespace headrace::zarr

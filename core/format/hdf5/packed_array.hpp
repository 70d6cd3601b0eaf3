#pragma once

#include <functional>
#include <memory>

#include "core/format/chunked_array.hpp"

namespace headrace::hdf5 {

/// Fills a buffer with the bytes from an offset on. Many threads call it at once.
using ByteSource = std::function<void(Index offset, Bytes to)>;

/// Reads elements that are packed in C order, but not in one file. With no source, each is the fill
/// value. It chooses its own chunks.
std::shared_ptr<Array> packed_array(Chunking chunking, ByteSource source);

}  // namespace headrace::hdf5

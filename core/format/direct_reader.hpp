#pragma once

#include <mutex>

#include "core/array/workspace.hpp"
#include "core/base/descriptor.hpp"

namespace headrace {

/// Reads an open file past the page cache. A disk takes only so many pages in a request, so it is
/// quickest into memory that is in one piece, as pinned buffers are.
class DirectReader {
 public:
  explicit DirectReader(int descriptor) : cached_(descriptor) {}

  /// At any alignment. False if the file system has no direct I/O, or the read failed or fell
  /// short: an ordinary read will then do it, or say why not.
  [[nodiscard]] bool read(Index offset, Bytes to);

 private:
  int cached_;
  std::once_flag opened_;
  Descriptor direct_{-1};
};

}  // namespace headrace

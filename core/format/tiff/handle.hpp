#pragma once

#include <tiffio.h>

#include <exception>
#include <functional>
#include <string>
#include <vector>

#include "core/array/workspace.hpp"

namespace headrace::tiff {

/// The most that libtiff may allocate at once, which bounds the value of any one tag.
inline constexpr Index kMaxTagBytes = 256 * kMiB;

/// What libtiff takes for a file. Each function moves all the bytes, or throws.
struct Medium {
  std::function<void(Index offset, Bytes)> read;
  std::function<void(Index offset, ConstBytes)> write;
  Index end = 0;
};

/// An open libtiff file, for one thread. It prints nothing, and no exception passes through C.
class Handle {
 public:
  /// `mode` is TIFFOpen's. If opening fails, `get` is null and `complaints` says why.
  Handle(Medium medium, const std::string& mode);
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle();

  [[nodiscard]] TIFF* get() const { return tiff_; }
  /// Sets where libtiff appends.
  void move_end(Index end) { medium_.end = end; }

  /// libtiff's errors and warnings since the last call. Rethrows what the medium has thrown.
  std::vector<std::string> complaints();
  /// Throws the last complaint, unless `succeeded`.
  void require_written(bool succeeded, const std::string& path);

 private:
  struct Callbacks;

  Medium medium_;
  Index position_ = 0;
  std::exception_ptr failure_;
  std::vector<std::string> complaints_;
  TIFF* tiff_ = nullptr;
};

}  // namespace headrace::tiff

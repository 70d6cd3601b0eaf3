#pragma once

#include <sys/stat.h>

#include <cerrno>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

#include "core/array/workspace.hpp"
#include "core/base/error.hpp"
#include "core/base/units.hpp"
#include "core/format/descriptor.hpp"

namespace headrace {

using FileStatus = struct stat;

/// Equal for every name of one file.
using FileId = std::pair<dev_t, ino_t>;
inline FileId id_of(const FileStatus& status) { return {status.st_dev, status.st_ino}; }

/// "cannot ACTION PATH: the system's reason".
Error file_error(ErrorKind kind, std::string_view action, const std::filesystem::path& path,
                 int code = errno);

/// An open regular file. Only `Files` and its folders open one.
class File {
 public:
  File(Descriptor descriptor, std::filesystem::path path);

  [[nodiscard]] int descriptor() const { return descriptor_.get(); }
  /// The name to use in messages: for an output's temporary, the final name.
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// As of opening, or of `grow`.
  [[nodiscard]] Index size() const { return status_.st_size; }
  [[nodiscard]] const FileStatus& status() const { return status_; }

  /// Throws if the size or the time of modification differs from when the file was opened.
  void check_unchanged() const;

  /// For headers: data moves through an Array. Gives fewer bytes where the file ends.
  [[nodiscard]] std::string read(Index offset, Index count) const;
  void write(Index offset, std::string_view bytes) const;
  /// For chunks. Throws if the file ends too soon.
  void read_data(Index offset, Bytes to) const;
  void write_data(Index offset, ConstBytes bytes) const;
  /// Makes the file at least this long, without reserving the space.
  void grow(Index size);
  void clear() const;
  void sync() const;

 private:
  [[nodiscard]] FileStatus current_status() const;

  Descriptor descriptor_;
  std::filesystem::path path_;
  FileStatus status_;
};

}  // namespace headrace

#pragma once

#include <sys/stat.h>

#include <cerrno>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "core/array/workspace.hpp"
#include "core/base/descriptor.hpp"
#include "core/base/error.hpp"
#include "core/base/units.hpp"

namespace headrace {

class ReadAhead;
class WriteBehind;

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
  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File();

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
  /// For chunks: it reads ahead, and spares the page cache. Throws if the file ends too soon.
  void read_data(Index offset, Bytes to) const;
  void write_data(Index offset, ConstBytes bytes) const;
  /// Makes the file at least this long, without reserving the space.
  void grow(Index size);
  void clear() const;
  void sync() const;
  /// Says, after `grow`, that what is written will be read again and then thrown away.
  void use_as_temporary() const;

  /// For data that moves through a mapping. Both are null where the file lives in memory.
  [[nodiscard]] ReadAhead* read_ahead() const { return read_ahead_.get(); }
  [[nodiscard]] WriteBehind* write_behind() const { return write_behind_.get(); }

 private:
  [[nodiscard]] FileStatus current_status() const;

  Descriptor descriptor_;
  std::filesystem::path path_;
  FileStatus status_;
  std::unique_ptr<ReadAhead> read_ahead_;
  std::unique_ptr<WriteBehind> write_behind_;
};

}  // namespace headrace

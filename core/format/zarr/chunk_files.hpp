#pragma once

#include <memory>
#include <optional>
#include <string>

#include "core/format/files.hpp"

namespace headrace::zarr {

/// One thread's way to the files below an array's folder. It keeps open the last folder that it
/// was in, where the next key usually leads too.
class ChunkFiles {
 public:
  ChunkFiles(const Files& files, const Folder& array) : files_(&files), array_(&array) {}

  /// Null only if the file does not exist.
  [[nodiscard]] std::shared_ptr<File> find(const std::string& key);
  /// Joins a file that this work has made. Messages name it as lying below `shown`.
  [[nodiscard]] std::shared_ptr<File> create(const std::string& key,
                                             const std::filesystem::path& shown);

 private:
  /// Null if `enter` gives nothing on the way.
  const Folder* folder_of(const std::string& key, const auto& enter);

  const Files* files_;
  const Folder* array_;
  std::string last_path_;
  std::optional<Folder> last_folder_;
};

}  // namespace headrace::zarr

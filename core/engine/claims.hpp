#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>

#include "core/format/files.hpp"
#include "core/format/input.hpp"
#include "core/stream/pipe.hpp"

namespace headrace {

/// What a job reads and means to write, so that it destroys nothing and has room for all.
class Claims {
 public:
  explicit Claims(const Files& files) : files_(&files) {}

  void reads(const Input& input);
  /// Refuses a path whose writing would harm an input, or another of the job's files. It has no
  /// link in it.
  void writes(const std::filesystem::path& target, const std::string& writer);
  void writes(const Pipe& pipe);
  /// Refuses bytes for which there is no room beside those that the job already needs.
  void needs_room(const Folder& folder, Index bytes, const std::filesystem::path& shown);

 private:
  /// Whether it is an input, or a folder that holds one.
  [[nodiscard]] bool holds_an_input(const std::filesystem::path& target) const;

  const Files* files_;
  std::set<FileId> read_files_;
  std::set<std::filesystem::path> read_folders_;
  std::map<std::filesystem::path, std::string> writers_;
  std::set<FileId> written_pipes_;
  std::map<dev_t, Index> room_;
};

}  // namespace headrace

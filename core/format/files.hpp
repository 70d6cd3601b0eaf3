#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/format/access.hpp"
#include "core/format/folder.hpp"

namespace headrace {

/// Where a path leads once its links are followed. The entry itself need not exist.
struct Location {
  Folder folder;
  std::string name;
};

/// What a daemon adds to its roots.
struct FilePolicy {
  std::vector<std::filesystem::path> private_paths;  // files and folders that no job may use
  /// Replaces the umask, of the whole process, and makes outputs take their folder's group.
  std::optional<mode_t> output_mode;
};

/// The one way to the file system: it, and the folders that it hands out, do all opening, creating,
/// syncing, renaming and removing. A path that leaves the roots is denied in the same words
/// whatever lies there. Calls may come from any thread.
class Files {
 public:
  /// No roots allows every path. `scratch` is allowed for temporaries alone, wherever it is.
  explicit Files(std::vector<std::filesystem::path> roots,
                 std::optional<std::filesystem::path> scratch = {}, FilePolicy policy = {});

  /// The part of these that a client may use.
  [[nodiscard]] Files within(const Access& access) const;

  /// A regular file, for reading.
  [[nodiscard]] std::shared_ptr<File> open(const std::filesystem::path& path) const;
  [[nodiscard]] Folder open_folder(const std::filesystem::path& path) const;
  /// As `open` and `open_folder`, for an entry of a folder, and far quicker unless that is a link.
  /// They give nothing only where there is no entry: one that cannot be opened throws.
  [[nodiscard]] std::shared_ptr<File> find(const Folder& folder, const std::string& name) const;
  [[nodiscard]] std::optional<Folder> find_folder(const Folder& folder,
                                                  const std::string& name) const;
  /// Of what the path leads to. Nothing if that does not exist; throws if that cannot be told.
  [[nodiscard]] std::optional<FileStatus> status(const std::filesystem::path& path) const;
  /// The entries that a job may name.
  [[nodiscard]] std::vector<std::string> names(const Folder& folder) const;
  [[nodiscard]] Location locate(const std::filesystem::path& path) const;
  /// These two need a root that may be written.
  [[nodiscard]] Location locate_output(const std::filesystem::path& path) const;
  [[nodiscard]] Folder scratch_folder(const std::filesystem::path& path) const;

 private:
  [[nodiscard]] std::optional<Folder> walk(const std::filesystem::path& real) const;

  std::shared_ptr<const Roots> roots_;
  std::optional<std::filesystem::path> scratch_;
  std::optional<mode_t> widest_mode_;
};

}  // namespace headrace

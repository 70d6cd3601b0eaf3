#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/format/file.hpp"

namespace headrace {

class Roots;

/// A folder that `Files` has allowed, held open so that no rename or link can swap it for another.
/// A `name` is one entry, and is never followed as a link. `shown` is what messages call that
/// entry. Calls that change it are denied outside the roots that may be written.
///
/// What it creates gets `mode` less the umask, or within the folder's default ACL. With an output
/// mode, that is the most that it gets, and it takes the folder's group where this user may give
/// it.
class Folder {
 public:
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  /// Nothing, with errno, if there is no such entry or this user may not look. Other faults throw.
  [[nodiscard]] std::optional<FileStatus> status(const std::string& name) const;
  [[nodiscard]] std::vector<std::string> names() const;
  /// The same, and nothing unless the entry is a folder.
  [[nodiscard]] std::optional<Folder> enter(const std::string& name) const;
  /// Whether the roots let it be changed.
  [[nodiscard]] bool may_be_written() const;
  /// Throws unless a new file of this size could be made here.
  void check_room(Index bytes, const std::filesystem::path& shown) const;

  /// Tells folders that share free space from those that do not.
  [[nodiscard]] dev_t file_system() const { return status(".").value_or(FileStatus{}).st_dev; }

  /// For reading. Refuses all but a regular file.
  [[nodiscard]] std::shared_ptr<File> open(const std::string& name,
                                           const std::filesystem::path& shown) const;
  /// Pins an entry without opening it, so that not even a FIFO's other end notices. Fails, with
  /// errno, unless this user has the `access`, R_OK or W_OK.
  [[nodiscard]] Descriptor hold(const std::string& name, int access) const;

  /// What to create with in place of `mode`, for something that is to take this name: what was
  /// private stays so when it is replaced.
  [[nodiscard]] mode_t mode_to_replace(const std::string& name, mode_t mode) const;
  /// For reading and writing. Joins a file of that name if this user made it, and keeps its data.
  [[nodiscard]] std::shared_ptr<File> create(const std::string& name, mode_t mode,
                                             const std::filesystem::path& shown) const;
  /// Made if it is missing.
  [[nodiscard]] Folder create_folder(const std::string& name, mode_t mode) const;

  /// Atomic. Returns false if `to` exists and may not be replaced.
  [[nodiscard]] bool rename(const std::string& from, const std::string& to, bool replace) const;
  /// The same, into another folder of this file system.
  [[nodiscard]] bool move(const std::string& from, const Folder& other, const std::string& to,
                          bool replace) const;
  /// The same for a folder. One that it replaces is left in this folder, for the caller to remove.
  [[nodiscard]] bool move_folder(const std::string& from, const Folder& other,
                                 const std::string& to, bool replace) const;
  /// Removes a file, or a folder of files. One that is missing is no error.
  void remove(const std::string& name) const;
  /// Removes a folder only if it has no entries, and does nothing otherwise.
  void remove_if_empty(const std::string& name) const;
  /// Waits until no other thread or process holds this lock, where the file system has locks.
  [[nodiscard]] Descriptor lock() const;
  /// Makes renames survive a loss of power.
  void sync() const;
  /// Does so for all that has been written to its file system, which is far quicker than syncing
  /// thousands of files.
  void sync_file_system() const;

 private:
  friend class Files;

  Folder(Descriptor descriptor, std::filesystem::path path, std::shared_ptr<const Roots> roots,
         std::optional<mode_t> widest_mode);
  /// Fails as `open` does, with errno.
  [[nodiscard]] Descriptor open_entry(const std::string& name, int flags, mode_t mode = 0) const;
  /// For an entry that has just been seen to be a regular file.
  [[nodiscard]] std::shared_ptr<File> open_regular(const std::string& name,
                                                   const std::filesystem::path& shown) const;
  void check_may_be_written() const;
  void give_group(int entry) const;

  Descriptor descriptor_;
  std::filesystem::path path_;
  std::shared_ptr<const Roots> roots_;
  std::optional<mode_t> widest_mode_;  // that the output mode allows
};

/// "a folder", "a FIFO": for messages about what is not a regular file.
std::string_view file_type(const FileStatus& status);

}  // namespace headrace

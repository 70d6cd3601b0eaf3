#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/format/folder.hpp"

namespace headrace {

/// A private file of checksummed lines, to which several processes may add. Those who use it hold
/// its lock, which ends with them.
class Logbook {
 public:
  /// Made if it is missing.
  Logbook(std::shared_ptr<const Folder> folder, std::string name);

  [[nodiscard]] const std::filesystem::path& path() const { return file_->path(); }
  [[nodiscard]] const std::shared_ptr<const Folder>& folder() const { return folder_; }
  [[nodiscard]] FileStatus status() const;

  /// Takes the lock for this alone, without waiting. False if another has it, or has removed the
  /// file. Where the file system has no locks, it is `assumed` to be free or not.
  [[nodiscard]] bool try_take(bool assumed = true) const;
  /// The same for a lock that others may share, which replaces that one.
  [[nodiscard]] bool try_share() const;

  /// Up to the first that is torn or damaged.
  [[nodiscard]] std::vector<std::string> lines() const;
  /// Removes what follows `lines`. It needs the lock.
  void trim() const;
  void append(const std::string& line) const;
  /// Makes the lines, and the file's name, survive a loss of power.
  void sync();
  void remove() const;

 private:
  [[nodiscard]] bool try_lock(int kind, bool assumed) const;

  std::shared_ptr<const Folder> folder_;
  std::string name_;
  std::shared_ptr<File> file_;
  bool is_name_synced_ = false;
};

}  // namespace headrace

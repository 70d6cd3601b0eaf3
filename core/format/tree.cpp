#include "core/format/tree.hpp"

#include <unistd.h>

namespace headrace {
namespace {

/// A sync of the whole file system also waits for what every other program has written.
constexpr Index kMostSyncedSingly = 32;

void sync_each(const Folder& folder) {
  for (const std::string& name : folder.names()) {
    if (const std::optional<Folder> below = folder.enter(name)) {
      sync_each(*below);
    } else {
      folder.open(name, folder.path() / name)->sync();
    }
  }
  folder.sync();
}

void check_can_be_emptied(const Folder& folder) {
  if (!folder.hold(".", W_OK | X_OK)) throw file_error(ErrorKind::output, "replace", folder.path());
  for (const std::string& name : folder.names()) {
    if (const std::optional<Folder> below = folder.enter(name)) check_can_be_emptied(*below);
  }
}

}  // namespace

void for_each_file(const Folder& top, const std::function<void(const FileStatus&)>& visit) {
  for (const std::string& name : top.names()) {
    const std::optional<FileStatus> status = top.status(name);
    if (!status) continue;
    if (!S_ISDIR(status->st_mode)) {
      visit(*status);
    } else if (const std::optional<Folder> below = top.enter(name)) {
      for_each_file(*below, visit);
    }
  }
}

Index bytes_held_in(const Folder& top) {
  Index bytes = 0;
  for_each_file(top, [&](const FileStatus& file) { bytes += bytes_held_by(file); });
  return bytes;
}

Index bytes_held_by(const FileStatus& file) { return file.st_blocks * S_BLKSIZE; }

void check_replaceable(const Folder& outer, const std::string& name, const FileStatus& entry) {
  if (const uid_t user = ::geteuid(); user != 0 && user != entry.st_uid) {
    const FileStatus holder = outer.status(".").value_or(FileStatus{});
    if ((holder.st_mode & S_ISVTX) != 0 && user != holder.st_uid) {
      throw Error(ErrorKind::output,
                  "cannot replace {}: it is another user's, and its folder has the sticky bit",
                  (outer.path() / name).string());
    }
  }
  if (!S_ISDIR(entry.st_mode)) return;
  if (const std::optional<Folder> top = outer.enter(name)) check_can_be_emptied(*top);
}

void sync_tree(const Folder& outer, const Folder& top, Index file_count) {
  if (file_count > kMostSyncedSingly) {
    top.sync_file_system();
    return;
  }
  sync_each(top);
  outer.sync();
}

}  // namespace headrace

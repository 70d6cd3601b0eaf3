#include "core/format/tree.hpp"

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

void sync_tree(const Folder& outer, const Folder& top, Index file_count) {
  if (file_count > kMostSyncedSingly) {
    top.sync_file_system();
    return;
  }
  sync_each(top);
  outer.sync();
}

}  // namespace headrace

#include "core/format/folder.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/statvfs.h>

#include <cstdio>
#include <utility>

namespace headrace {
namespace {

namespace fs = std::filesystem;

void check_regular(const FileStatus& status, const fs::path& shown) {
  if (S_ISREG(status.st_mode)) return;
  throw Error(ErrorKind::input, "cannot read {}: it is {}, not a regular file", shown.string(),
              file_type(status));
}

}  // namespace

std::string_view file_type(const FileStatus& status) {
  switch (status.st_mode & S_IFMT) {
    case S_IFREG:
      return "a file";
    case S_IFDIR:
      return "a folder";
    case S_IFIFO:
      return "a FIFO";
    case S_IFSOCK:
      return "a socket";
    case S_IFLNK:  // any other link has been followed by now
      return "a loop of symbolic links";
    default:
      return "a device";
  }
}

Folder::Folder(Descriptor descriptor, fs::path path)
    : descriptor_(std::move(descriptor)), path_(std::move(path)) {}

Descriptor Folder::open_entry(const std::string& name, int flags, mode_t mode) const {
  // O_NONBLOCK: a FIFO that takes a file's place at the last moment must not hang the open.
  const int always = O_NOFOLLOW | O_CLOEXEC | O_NOCTTY | O_NONBLOCK;
  return Descriptor(::openat(descriptor_.get(), name.c_str(), flags | always, mode));
}

std::optional<Folder> Folder::enter(const std::string& name) const {
  fs::path path = path_ / name;
  Descriptor descriptor = open_entry(name, O_PATH | O_DIRECTORY);
  if (!descriptor) return std::nullopt;
  return Folder(std::move(descriptor), std::move(path));
}

std::optional<FileStatus> Folder::status(const std::string& name) const {
  FileStatus status{};
  if (::fstatat(descriptor_.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) {
    return std::nullopt;
  }
  return status;
}

std::vector<std::string> Folder::names() const {
  Descriptor readable = open_entry(".", O_RDONLY);
  const auto close = [](DIR* stream) { ::closedir(stream); };
  const std::unique_ptr<DIR, decltype(close)> stream(
      readable ? ::fdopendir(readable.get()) : nullptr, close);
  if (!stream) throw file_error(ErrorKind::input, "list", path_);
  readable.release();

  std::vector<std::string> names;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has this stream.
  while (const dirent* entry = ::readdir(stream.get())) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  return names;
}

void Folder::check_room(Index bytes, const fs::path& shown) const {
  struct statvfs volume{};
  if (::faccessat(descriptor_.get(), ".", W_OK | X_OK, AT_EACCESS) != 0 ||
      ::fstatvfs(descriptor_.get(), &volume) != 0) {
    throw file_error(ErrorKind::output, "write", shown);
  }
  const bool states_a_size = volume.f_blocks > 0;
  const auto available = volume.f_bavail * volume.f_frsize;
  if (states_a_size && std::cmp_greater(bytes, available)) {
    throw Error(
        ErrorKind::output,
        "cannot write {}: the job needs {} bytes of space on its file system, which has {} free",
        shown.string(), bytes, available);
  }
}

std::shared_ptr<File> Folder::open(const std::string& name, const fs::path& shown) const {
  // Merely opening a device can have effects, so look first.
  if (const auto found = status(name)) check_regular(*found, shown);
  return open_regular(name, shown);
}

std::shared_ptr<File> Folder::open_regular(const std::string& name, const fs::path& shown) const {
  Descriptor descriptor = open_entry(name, O_RDONLY);
  if (!descriptor) throw file_error(ErrorKind::input, "read", shown);
  auto file = std::make_shared<File>(std::move(descriptor), shown);
  check_regular(file->status(), shown);
  return file;
}

std::shared_ptr<File> Folder::create(const std::string& name, mode_t mode,
                                     const fs::path& shown) const {
  Descriptor descriptor = open_entry(name, O_RDWR | O_CREAT | O_EXCL, mode);
  const bool joining = !descriptor && errno == EEXIST;
  if (joining) descriptor = open_entry(name, O_RDWR);
  if (!descriptor) throw file_error(ErrorKind::output, "write", shown);

  auto file = std::make_shared<File>(std::move(descriptor), shown);
  // The name can be foreseen, so someone may have planted a file or a hard link under it.
  const FileStatus& found = file->status();
  if (joining && !(S_ISREG(found.st_mode) && found.st_nlink == 1 && found.st_uid == ::geteuid())) {
    throw Error(ErrorKind::output, "cannot write {}: {} is in the way, and is not this job's",
                shown.string(), (path_ / name).string());
  }
  return file;
}

Folder Folder::create_folder(const std::string& name, mode_t mode) const {
  const fs::path path = path_ / name;
  if (::mkdirat(descriptor_.get(), name.c_str(), mode) != 0 && errno != EEXIST) {
    throw file_error(ErrorKind::output, "create", path);
  }
  std::optional<Folder> folder = enter(name);
  if (!folder) throw file_error(ErrorKind::output, "create", path);
  return std::move(*folder);
}

bool Folder::rename(const std::string& from, const std::string& to, bool replace) const {
  return move(from, *this, to, replace);
}

bool Folder::move(const std::string& from, const Folder& other, const std::string& to,
                  bool replace) const {
  const int here = descriptor_.get();
  const int there = other.descriptor_.get();
  const fs::path target = other.path_ / to;
  if (::renameat2(here, from.c_str(), there, to.c_str(), replace ? 0 : RENAME_NOREPLACE) == 0) {
    return true;
  }
  // NFS lacks RENAME_NOREPLACE, but a hard link never replaces either.
  if (!replace && errno == EINVAL && ::linkat(here, from.c_str(), there, to.c_str(), 0) == 0) {
    remove(from);
    return true;
  }
  if (!replace && errno == EEXIST) return false;
  throw file_error(ErrorKind::output, "write", target);
}

bool Folder::move_folder(const std::string& from, const Folder& other, const std::string& to,
                         bool replace) const {
  const int here = descriptor_.get();
  const int there = other.descriptor_.get();
  const fs::path target = other.path_ / to;
  const std::string aside = from + ".old";
  if (::renameat(here, from.c_str(), there, to.c_str()) == 0) return true;
  if (errno == ENOTEMPTY || errno == EEXIST) {
    if (!replace) return false;
    if (::renameat2(here, from.c_str(), there, to.c_str(), RENAME_EXCHANGE) == 0) return true;
  }
  // NFS and Lustre lack RENAME_EXCHANGE, so there the name is absent for a moment.
  if (replace && errno == EINVAL && ::renameat(there, to.c_str(), here, aside.c_str()) == 0) {
    if (::renameat(here, from.c_str(), there, to.c_str()) == 0) return true;
    const int cause = errno;
    ::renameat(here, aside.c_str(), there, to.c_str());
    errno = cause;
  }
  throw file_error(ErrorKind::output, "write", target);
}

void Folder::remove(const std::string& name) const {
  const fs::path path = path_ / name;
  const std::optional<Folder> folder = enter(name);
  if (folder) {
    for (const std::string& entry : folder->names()) folder->remove(entry);
  }
  if (::unlinkat(descriptor_.get(), name.c_str(), folder ? AT_REMOVEDIR : 0) != 0 &&
      errno != ENOENT) {
    throw file_error(ErrorKind::output, "remove", path);
  }
}

void Folder::remove_if_empty(const std::string& name) const {
  ::unlinkat(descriptor_.get(), name.c_str(), AT_REMOVEDIR);
}

Descriptor Folder::lock() const {
  Descriptor readable = open_entry(".", O_RDONLY);
  TEMP_FAILURE_RETRY(::flock(readable.get(), LOCK_EX));
  return readable;
}

void Folder::sync() const {
  const Descriptor readable = open_entry(".", O_RDONLY);
  if (readable && ::fsync(readable.get()) == 0) return;
  // A drop box cannot be opened, and some file systems have no way to sync a folder.
  if (errno != EACCES && errno != EINVAL) throw file_error(ErrorKind::output, "sync", path_);
}

void Folder::sync_file_system() const {
  const Descriptor readable = open_entry(".", O_RDONLY);
  if (!readable || ::syncfs(readable.get()) != 0)
    throw file_error(ErrorKind::output, "sync", path_);
}

}  // namespace headrace

#include "core/format/folder.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/statvfs.h>

#include <cstdio>
#include <tuple>
#include <utility>

#include "core/format/roots.hpp"

namespace headrace {
namespace {

namespace fs = std::filesystem;

void check_regular(const FileStatus& status, const fs::path& shown) {
  if (S_ISREG(status.st_mode)) return;
  throw Error(ErrorKind::input, "cannot read {}: it is {}, not a regular file", shown.string(),
              file_type(status));
}

/// After a failed look at an entry: a fault of the disk must not pass for its absence.
void check_is_out_of_reach(const fs::path& folder, const std::string& name) {
  const int cause = errno;
  for (const int expected : {ENOENT, ENOTDIR, ELOOP, ENAMETOOLONG, EACCES}) {
    if (cause == expected) return;
  }
  throw file_error(ErrorKind::input, "examine", folder / name, cause);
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

Folder::Folder(Descriptor descriptor, fs::path path, std::shared_ptr<const Roots> roots,
               std::optional<mode_t> widest_mode)
    : descriptor_(std::move(descriptor)),
      path_(std::move(path)),
      roots_(std::move(roots)),
      widest_mode_(widest_mode) {}

bool Folder::may_be_written() const { return roots_->cover(path_, Roots::Use::write); }

void Folder::check_may_be_written() const {
  if (may_be_written()) return;
  throw Error(ErrorKind::denied,
              "the job would change {}, which is outside the allowed roots for writing",
              path_.string());
}

void Folder::give_group(int entry) const {
  if (!widest_mode_) return;
  // A service that is not in the group may not give it. Then only a setgid folder does.
  if (const auto own = status(".")) {
    std::ignore = ::fchownat(entry, "", static_cast<uid_t>(-1), own->st_gid, AT_EMPTY_PATH);
  }
}

Descriptor Folder::open_entry(const std::string& name, int flags, mode_t mode) const {
  // O_NONBLOCK: a FIFO that takes a file's place at the last moment must not hang the open.
  const int always = O_NOFOLLOW | O_CLOEXEC | O_NOCTTY | O_NONBLOCK;
  return Descriptor(::openat(descriptor_.get(), name.c_str(), flags | always, mode));
}

std::optional<Folder> Folder::enter(const std::string& name) const {
  Descriptor descriptor = open_entry(name, O_PATH | O_DIRECTORY);
  if (descriptor) return Folder(std::move(descriptor), path_ / name, roots_, widest_mode_);
  check_is_out_of_reach(path_, name);
  return std::nullopt;
}

std::optional<FileStatus> Folder::status(const std::string& name) const {
  FileStatus status{};
  if (::fstatat(descriptor_.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0) return status;
  check_is_out_of_reach(path_, name);
  return std::nullopt;
}

std::vector<std::string> Folder::names() const {
  Descriptor readable = open_entry(".", O_RDONLY);
  const auto close = [](DIR* stream) { ::closedir(stream); };
  const std::unique_ptr<DIR, decltype(close)> stream(
      readable ? ::fdopendir(readable.get()) : nullptr, close);
  if (!stream) throw file_error(ErrorKind::input, "list", path_);
  readable.release();

  std::vector<std::string> names;
  while (true) {
    errno = 0;
    // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has this stream.
    const dirent* entry = ::readdir(stream.get());
    if (entry == nullptr) break;
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  if (errno != 0) throw file_error(ErrorKind::input, "list", path_);
  return names;
}

void Folder::check_room(Index bytes, const fs::path& shown) const {
  check_may_be_written();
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

Descriptor Folder::hold(const std::string& name, int access) const {
  if (::faccessat(descriptor_.get(), name.c_str(), access, AT_EACCESS) != 0) return Descriptor(-1);
  return open_entry(name, O_PATH);
}

mode_t Folder::mode_to_replace(const std::string& name, mode_t mode) const {
  const std::optional<FileStatus> old = status(name);
  if (!old) return mode;
  // What a service replaces becomes its own, so the user is left with the group's rights.
  const bool was_private = old->st_uid == ::geteuid() && (old->st_mode & (S_IRWXG | S_IRWXO)) == 0;
  return mode & (old->st_mode | S_IRWXU | (widest_mode_ && !was_private ? S_IRWXG : 0));
}

std::shared_ptr<File> Folder::create(const std::string& name, mode_t mode,
                                     const fs::path& shown) const {
  check_may_be_written();
  Descriptor descriptor =
      open_entry(name, O_RDWR | O_CREAT | O_EXCL, mode & widest_mode_.value_or(mode));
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
  give_group(file->descriptor());
  return file;
}

Folder Folder::create_folder(const std::string& name, mode_t mode) const {
  const fs::path path = path_ / name;
  bool made = false;
  // A root may itself be a store, in a folder that stays as it is.
  if (!status(name)) {
    check_may_be_written();
    made = ::mkdirat(descriptor_.get(), name.c_str(), mode & widest_mode_.value_or(mode)) == 0;
    if (!made && errno != EEXIST) throw file_error(ErrorKind::output, "create", path);
  }
  std::optional<Folder> folder = enter(name);
  if (!folder) throw file_error(ErrorKind::output, "create", path);
  // Another thread may only just have made a hidden one. Any other is the user's.
  if (made || (widest_mode_ && roots_->is_private(path))) give_group(folder->descriptor_.get());
  return std::move(*folder);
}

bool Folder::rename(const std::string& from, const std::string& to, bool replace) const {
  return move(from, *this, to, replace);
}

bool Folder::move(const std::string& from, const Folder& other, const std::string& to,
                  bool replace) const {
  check_may_be_written();
  other.check_may_be_written();
  const int here = descriptor_.get();
  const int there = other.descriptor_.get();
  const fs::path target = other.path_ / to;
  if (other.roots_->leads_to_private(target)) {  // the number in a series may spell such a name
    throw Error(ErrorKind::denied, "{} is private to the daemon", target.string());
  }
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
  check_may_be_written();
  other.check_may_be_written();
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
  check_may_be_written();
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
  if (may_be_written()) ::unlinkat(descriptor_.get(), name.c_str(), AT_REMOVEDIR);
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

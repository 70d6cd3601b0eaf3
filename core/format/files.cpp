// A path is first resolved to one with no link and no "..", which is checked against the roots, and
// then opened name by name, following no link. A change between the two can only make the open
// fail. openat2 would do less: it refuses every absolute link, and sandboxes often block it.
#include "core/format/files.hpp"

#include <fcntl.h>

#include <utility>

#include "core/format/roots.hpp"

namespace headrace {
namespace {

namespace fs = std::filesystem;
using Use = Roots::Use;

/// For a folder: whoever may read or write its files may search it. A job needs its own files.
mode_t widest_mode(mode_t output_mode) {
  constexpr mode_t kSearch = S_IXUSR | S_IXGRP | S_IXOTH;
  const mode_t mode = output_mode & DEFFILEMODE;
  return S_IRWXU | mode | (((mode >> 1U) | (mode >> 2U)) & kSearch);
}

std::string last_name(const fs::path& real) { return real.has_filename() ? real.filename() : "."; }

std::optional<FileStatus> entry_status(const Folder& folder, const std::string& name) {
  std::optional<FileStatus> status = folder.status(name);
  if (const int cause = errno; !status && cause != ENOENT) {
    throw file_error(ErrorKind::input, "read", folder.path() / name, cause);
  }
  return status;
}

}  // namespace

Files::Files(std::vector<fs::path> roots, std::optional<fs::path> scratch, FilePolicy policy)
    : roots_(std::make_shared<Roots>(std::move(roots), std::move(policy.private_paths))),
      scratch_(std::move(scratch)) {
  if (!policy.output_mode) return;
  widest_mode_ = widest_mode(*policy.output_mode);
  // A chmod afterwards would override a default ACL, and drop the setgid bit of a folder whose
  // group the service is not in.
  ::umask(ACCESSPERMS & ~*widest_mode_);
}

Files Files::within(const Access& access) const {
  Files narrower = *this;
  narrower.roots_ = std::make_shared<Roots>(roots_->within(access));
  return narrower;
}

std::shared_ptr<File> Files::open(const fs::path& path) const {
  const auto [folder, name] = locate(path);
  return folder.open(name, path);
}

Folder Files::open_folder(const fs::path& path) const {
  std::optional<Folder> folder = walk(roots_->resolve(path, Use::read));
  if (!folder) throw file_error(ErrorKind::input, "read", path);
  return std::move(*folder);
}

std::shared_ptr<File> Files::find(const Folder& folder, const std::string& name) const {
  const std::optional<FileStatus> entry = entry_status(folder, name);
  if (!entry) return nullptr;
  const fs::path path = folder.path() / name;
  const bool is_plain = S_ISREG(entry->st_mode) && !roots_->leads_to_private(path);
  return is_plain ? folder.open_regular(name, path) : open(path);
}

std::optional<Folder> Files::find_folder(const Folder& folder, const std::string& name) const {
  std::optional<Folder> found = folder.enter(name);
  if (found && !roots_->leads_to_private(found->path())) return found;
  if (!entry_status(folder, name)) return std::nullopt;
  return open_folder(folder.path() / name);
}

std::optional<FileStatus> Files::status(const fs::path& path) const {
  const fs::path real = roots_->resolve(path, Use::read);
  const std::optional<Folder> folder = walk(real.parent_path());
  const auto found = folder ? folder->status(last_name(real)) : std::nullopt;
  if (!found && errno == EACCES) throw file_error(ErrorKind::input, "reach", path);
  return found;
}

std::vector<std::string> Files::names(const Folder& folder) const {
  std::vector<std::string> names = folder.names();
  std::erase_if(names, [&](const auto& name) { return roots_->is_private(folder.path() / name); });
  return names;
}

Location Files::locate(const fs::path& path) const {
  const fs::path real = roots_->resolve(path, Use::read);
  std::optional<Folder> folder = walk(real.parent_path());
  if (!folder) throw file_error(ErrorKind::input, "read", path);
  return {std::move(*folder), last_name(real)};
}

Location Files::locate_output(const fs::path& path) const {
  const fs::path real = roots_->resolve(path, Use::write);
  if (roots_->leads_to_private(real)) {  // a folder is replaced with all that it holds
    throw Error(ErrorKind::denied, "{} holds files that are private to the daemon", path.string());
  }
  std::optional<Folder> folder = walk(real.parent_path());
  if (!folder && errno == ENOENT) {
    throw Error(ErrorKind::output, "cannot write {}: the folder {} does not exist", path.string(),
                real.parent_path().string());
  }
  if (!folder) throw file_error(ErrorKind::output, "write", path);
  return {std::move(*folder), last_name(real)};
}

Folder Files::scratch_folder(const fs::path& path) const {
  if (path == scratch_) return Files({}).scratch_folder(fs::absolute(path));
  std::optional<Folder> folder = walk(roots_->resolve(path, Use::write));
  if (!folder) throw file_error(ErrorKind::output, "keep temporaries in", path);
  return std::move(*folder);
}

std::optional<Folder> Files::walk(const fs::path& real) const {
  std::optional<Folder> folder =
      Folder(Descriptor(::open("/", O_PATH | O_CLOEXEC)), "/", roots_, widest_mode_);
  for (const fs::path& name : real.relative_path()) {
    folder = folder->enter(name);
    if (!folder) break;
  }
  return folder;
}

}  // namespace headrace

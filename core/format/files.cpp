// A path is first resolved to one with no link and no "..", which is checked against the roots, and
// then opened name by name, following no link. A change between the two can only make the open
// fail. openat2 would do less: it refuses every absolute link, and sandboxes often block it.
#include "core/format/files.hpp"

#include <fcntl.h>
#include <linux/limits.h>

#include <algorithm>
#include <system_error>
#include <utility>

namespace headrace {
namespace {

namespace fs = std::filesystem;

constexpr int kMaxLinks = 40;  // as Linux has it

bool contains(const fs::path& outer, const fs::path& inner) {
  return std::ranges::mismatch(outer, inner).in1 == outer.end();
}

fs::path real_root(const fs::path& root) {
  std::error_code failure;
  fs::path real = fs::canonical(root / ".", failure);  // the dot fails on all but a folder
  if (failure) throw file_error(ErrorKind::invalid, "use the root", root, failure.value());
  return real;
}

void check_spelling(const fs::path& path) {
  const std::string& text = path.native();
  if (text.size() >= PATH_MAX) {
    throw Error(ErrorKind::invalid, "a path of {} bytes is past the limit of {}", text.size(),
                PATH_MAX - 1);
  }
  if (text.find('\0') != std::string::npos) {
    throw Error(ErrorKind::invalid, "the path that begins {} holds a NUL character", path.c_str());
  }
  if (!path.is_absolute()) throw Error(ErrorKind::invalid, "the path '{}' is not absolute", text);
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

Files::Files(std::vector<fs::path> roots, std::optional<fs::path> scratch)
    : roots_(std::move(roots)), scratch_(std::move(scratch)) {
  if (roots_.empty()) roots_.emplace_back("/");
  std::ranges::transform(roots_, roots_.begin(), real_root);
}

Files Files::within(const Access& access) const {
  Files narrower = *this;
  narrower.roots_.clear();
  for (const auto* roots : {&access.read, &access.write}) {
    for (const fs::path& root : *roots) narrower.roots_.push_back(resolve(root));
  }
  return narrower;
}

std::shared_ptr<File> Files::open(const fs::path& path) const {
  const fs::path real = resolve(path);
  const std::optional<Folder> folder = walk(real.parent_path());
  if (!folder) throw file_error(ErrorKind::input, "read", path);
  return folder->open(last_name(real), path);
}

Folder Files::open_folder(const fs::path& path) const {
  std::optional<Folder> folder = walk(resolve(path));
  if (!folder) throw file_error(ErrorKind::input, "read", path);
  return std::move(*folder);
}

std::shared_ptr<File> Files::find(const Folder& folder, const std::string& name) const {
  const std::optional<FileStatus> entry = entry_status(folder, name);
  if (!entry) return nullptr;
  const fs::path path = folder.path() / name;
  return S_ISREG(entry->st_mode) ? folder.open_regular(name, path) : open(path);
}

std::optional<Folder> Files::find_folder(const Folder& folder, const std::string& name) const {
  if (std::optional<Folder> found = folder.enter(name)) return found;
  if (!entry_status(folder, name)) return std::nullopt;
  return open_folder(folder.path() / name);
}

std::optional<FileStatus> Files::status(const fs::path& path) const {
  const fs::path real = resolve(path);
  const std::optional<Folder> folder = walk(real.parent_path());
  return folder ? folder->status(last_name(real)) : std::nullopt;
}

Location Files::locate_output(const fs::path& path) const {
  const fs::path real = resolve(path);
  std::optional<Folder> folder = walk(real.parent_path());
  if (!folder && errno == ENOENT) {
    throw Error(ErrorKind::output, "cannot write {}: the folder {} does not exist", path.string(),
                real.parent_path().string());
  }
  if (!folder) throw file_error(ErrorKind::output, "write", path);
  return {std::move(*folder), last_name(real)};
}

Folder Files::scratch_folder(const fs::path& path) const {
  const fs::path real = path == scratch_ ? Files({}).resolve(fs::absolute(path)) : resolve(path);
  std::optional<Folder> folder = walk(real);
  if (!folder) throw file_error(ErrorKind::output, "keep temporaries in", path);
  return std::move(*folder);
}

bool Files::allows(const fs::path& real) const {
  return std::ranges::any_of(roots_, [&](const fs::path& root) { return contains(root, real); });
}

bool Files::leads_to_a_root(const fs::path& real) const {
  return allows(real) ||
         std::ranges::any_of(roots_, [&](const fs::path& root) { return contains(real, root); });
}

fs::path Files::follow(const fs::path& path, int& links_left) const {
  fs::path here = "/";
  for (const fs::path& name : path.relative_path()) {
    if (name.empty() || name == ".") continue;
    here = name == ".." ? here.parent_path() : here / name;

    std::error_code not_a_link;
    const fs::path target = fs::read_symlink(here, not_a_link);
    if (not_a_link || links_left-- <= 0) continue;
    // Outside the roots, a link that leads elsewhere acts as a plain name, and so stays unseen.
    fs::path destination = follow(here.parent_path() / target, links_left);
    if (allows(here) || leads_to_a_root(destination)) here = std::move(destination);
  }
  return here;
}

fs::path Files::resolve(const fs::path& path) const {
  check_spelling(path);
  int links_left = kMaxLinks;
  fs::path real = follow(path, links_left);
  if (!allows(real)) {
    throw Error(ErrorKind::denied, "{} is outside the allowed roots (see --root)", path.string());
  }
  return real;
}

std::optional<Folder> Files::walk(const fs::path& real) {
  std::optional<Folder> folder = Folder(Descriptor(::open("/", O_PATH | O_CLOEXEC)), "/");
  for (const fs::path& name : real.relative_path()) {
    folder = folder->enter(name);
    if (!folder) break;
  }
  return folder;
}

}  // namespace headrace

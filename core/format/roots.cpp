#include "core/format/roots.hpp"

#include <linux/limits.h>

#include <algorithm>
#include <string>
#include <system_error>
#include <utility>

#include "core/format/file.hpp"

namespace headrace {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;

constexpr int kMaxLinks = 40;  // as Linux has it

bool contains(const fs::path& outer, const fs::path& inner) {
  const std::string& start = outer.native();
  const std::string& whole = inner.native();
  return whole.starts_with(start) &&
         (whole.size() == start.size() || start.ends_with('/') || whole[start.size()] == '/');
}

fs::path real_root(const fs::path& root) {
  std::error_code failure;
  fs::path real = fs::canonical(root / ".", failure);  // the dot fails on all but a folder
  if (failure) throw file_error(ErrorKind::invalid, "use the root", root, failure.value());
  return real;
}

fs::path tidied(const fs::path& path) {
  const fs::path normal = path.lexically_normal();
  return normal.has_filename() ? normal : normal.parent_path();
}

fs::path real_private_path(const fs::path& path) {
  std::error_code failure;
  const fs::path real = fs::weakly_canonical(path, failure);
  if (failure) throw file_error(ErrorKind::invalid, "keep jobs out of", path, failure.value());
  return tidied(real);
}

void add_overlaps(const Paths& ours, const Paths& theirs, Paths& to) {
  for (const fs::path& stated : theirs) {
    const fs::path other = tidied(stated);
    if (!other.is_absolute()) continue;
    for (const fs::path& root : ours) {
      if (contains(root, other)) {
        to.push_back(other);
      } else if (contains(other, root)) {
        to.push_back(root);
      }
    }
  }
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

}  // namespace

Roots::Roots(Paths roots, Paths private_paths)
    : given_(std::move(roots)), private_(std::move(private_paths)) {
  std::ranges::transform(given_, given_.begin(), real_root);
  std::ranges::transform(private_, private_.begin(), real_private_path);
  // The deepest first, as the nearest root decides what is private.
  std::ranges::sort(given_, std::greater{});
  allowed_.read = allowed_.write = given_.empty() ? Paths{"/"} : given_;
}

Roots Roots::within(const Access& access) const {
  Roots narrower = *this;
  narrower.allowed_ = {};
  narrower.is_narrowed_ = true;
  add_overlaps(allowed_.read, access.read, narrower.allowed_.read);
  add_overlaps(allowed_.read, access.write, narrower.allowed_.read);
  add_overlaps(allowed_.write, access.write, narrower.allowed_.write);
  return narrower;
}

fs::path Roots::resolve(const fs::path& path, Use use) const {
  check_spelling(path);
  int links_left = kMaxLinks;
  fs::path real = follow(path, links_left);
  if (!cover(real, Use::read)) {
    throw Error(ErrorKind::denied, "{} is outside the allowed roots {}", path.string(),
                is_narrowed_ ? "of this token" : "(see --root)");
  }
  if (is_private(real)) {
    throw Error(ErrorKind::denied, "{} is private to the daemon, so no job may use it",
                path.string());
  }
  if (!cover(real, use)) {
    throw Error(ErrorKind::denied,
                "{} is outside the allowed roots for writing: this token may only read there",
                path.string());
  }
  return real;
}

bool Roots::cover(const fs::path& real, Use use) const {
  return std::ranges::any_of(use == Use::read ? allowed_.read : allowed_.write,
                             [&](const fs::path& root) { return contains(root, real); });
}

bool Roots::is_private(const fs::path& real) const {
  const auto root =
      std::ranges::find_if(given_, [&](const fs::path& one) { return contains(one, real); });
  if (root == given_.end()) return false;
  const auto hides = [&](const fs::path& path) {
    return contains(*root, path) && contains(path, real);
  };
  static const std::string kHiddenStep = '/' + std::string(kHiddenPrefix);
  return real.native().find(kHiddenStep, root->native().size() - 1) != std::string::npos ||
         std::ranges::any_of(private_, hides);
}

bool Roots::leads_to_private(const fs::path& real) const {
  return std::ranges::any_of(private_, [&](const fs::path& path) { return contains(real, path); });
}

bool Roots::leads_to_a_root(const fs::path& real) const {
  return std::ranges::any_of(allowed_.read, [&](const fs::path& root) {
    return contains(root, real) || contains(real, root);
  });
}

fs::path Roots::follow(const fs::path& path, int& links_left) const {
  fs::path here = "/";
  for (const fs::path& name : path.relative_path()) {
    if (name.empty() || name == ".") continue;
    here = name == ".." ? here.parent_path() : here / name;

    std::error_code not_a_link;
    const fs::path target = fs::read_symlink(here, not_a_link);
    if (not_a_link || links_left-- <= 0) continue;
    // Outside the roots, a link that leads elsewhere acts as a plain name, and so stays unseen.
    fs::path destination = follow(here.parent_path() / target, links_left);
    if (cover(here, Use::read) || leads_to_a_root(destination)) here = std::move(destination);
  }
  return here;
}

}  // namespace headrace

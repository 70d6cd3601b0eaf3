#include "core/format/many/glob.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <clocale>
#include <utility>

namespace headrace {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kDigits = "0123456789";

bool begins_with_digit(std::string_view text) { return text.front() >= '0' && text.front() <= '9'; }

/// Removes the digits that begin `text`, and gives a key that orders them by value.
std::pair<std::size_t, std::string_view> take_number(std::string_view& text) {
  std::string_view digits = text.substr(0, text.find_first_not_of(kDigits));
  text.remove_prefix(digits.size());
  while (digits.starts_with('0')) digits.remove_prefix(1);
  return {digits.size(), digits};
}

bool has_wildcard(std::string_view text) {
  return text.find_first_of("*?") != std::string_view::npos ||
         text.find(']', text.find('[')) != std::string_view::npos;
}

bool name_matches(const std::string& pattern, const std::string& name) {
  // So that ? stands for a letter, however many bytes it has.
  static auto* const kUtf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  auto* const before = uselocale(kUtf8);
  const bool matches = fnmatch(pattern.c_str(), name.c_str(), FNM_PERIOD | FNM_NOESCAPE) == 0;
  uselocale(before);
  return matches;
}

std::vector<std::string> matches_in(const Files& files, const fs::path& path,
                                    const std::string& pattern) {
  const std::optional<FileStatus> status = files.status(path);
  if (!status || !S_ISDIR(status->st_mode)) return {};
  const Folder folder = files.open_folder(path);
  if (folder.status(pattern)) return {pattern};
  if (!has_wildcard(pattern)) return {};
  std::vector<std::string> names = files.names(folder);
  std::erase_if(names, [&](const std::string& name) { return !name_matches(pattern, name); });
  std::ranges::sort(names, naturally_before);
  return names;
}

}  // namespace

bool naturally_before(std::string_view a, std::string_view b) {
  const bool breaks_tie = a < b;  // between 01 and 1
  while (!a.empty() && !b.empty()) {
    if (begins_with_digit(a) && begins_with_digit(b)) {
      const auto in_a = take_number(a);
      const auto in_b = take_number(b);
      if (in_a != in_b) return in_a < in_b;
    } else {
      if (a.front() != b.front()) return a < b;
      a.remove_prefix(1);
      b.remove_prefix(1);
    }
  }
  return a == b ? breaks_tie : a.empty();
}

std::optional<std::vector<std::string>> matches_of(const Files& files, const std::string& path) {
  // From the end, since a folder above the roots may not be looked at.
  fs::path base = path;
  std::vector<std::string> patterns;
  while (has_wildcard(base.native()) && !files.status(base)) {
    if (base.has_filename()) patterns.insert(patterns.begin(), base.filename());
    base = base.parent_path();
  }
  if (std::ranges::none_of(patterns, has_wildcard)) return std::nullopt;

  std::vector<std::string> found{base};
  for (const std::string& pattern : patterns) {
    for (const fs::path folder : std::exchange(found, {})) {
      for (const auto& name : matches_in(files, folder, pattern)) found.push_back(folder / name);
      if (std::ssize(found) <= kMaxMembers) continue;
      throw Error(ErrorKind::input, "{} matches more than the limit of {} files", path,
                  kMaxMembers);
    }
  }
  return found;
}

}  // namespace headrace

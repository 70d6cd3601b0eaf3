#include "core/engine/claims.hpp"

#include <algorithm>
#include <iterator>

#include "core/format/tree.hpp"

namespace headrace {
namespace {

namespace fs = std::filesystem;

bool are_nested(const fs::path& a, const fs::path& b) {
  const auto [in_a, in_b] = std::ranges::mismatch(a, b);
  return in_a == a.end() || in_b == b.end();
}

bool is_nested_with_any(const fs::path& path, const std::set<fs::path>& others) {
  const auto first_below = others.lower_bound(path);
  if (first_below != others.end() && are_nested(path, *first_below)) return true;
  fs::path above;
  return std::ranges::any_of(path, [&](auto& step) { return others.contains(above /= step); });
}

}  // namespace

void Claims::reads(const Input& input) {
  read_files_.insert(input.files.begin(), input.files.end());
  read_folders_.insert(input.folders.begin(), input.folders.end());
}

bool Claims::holds_an_input(const fs::path& target) const {
  const std::optional<FileStatus> existing = files_->status(target);
  if (!existing || read_files_.empty()) return false;
  bool found = read_files_.contains(id_of(*existing));
  if (S_ISDIR(existing->st_mode)) {
    for_each_file(files_->open_folder(target), [&](const FileStatus& file) {
      found = found || read_files_.contains(id_of(file));
    });
  }
  return found;
}

void Claims::writes(const fs::path& target, const std::string& writer) {
  const auto overlaps = [&](const fs::path& other) { return are_nested(target, other); };
  if (is_nested_with_any(target, read_folders_) || holds_an_input(target)) {
    throw Error(ErrorKind::output, "cannot write {}: the job reads it", target.string());
  }
  // None of those before holds another, so only a neighbour in their order can overlap this one.
  const auto after = writers_.lower_bound(target);
  for (const auto other : {after, after == writers_.begin() ? after : std::prev(after)}) {
    if (other == writers_.end() || !overlaps(other->first)) continue;
    throw Error(ErrorKind::invalid, "{} and {} would both be written to {}", other->second, writer,
                std::min(target, other->first).string());
  }
  writers_.emplace_hint(after, target, writer);
}

void Claims::writes(const Pipe& pipe) {
  // A terminal or a socket serves as both standard streams at once.
  if (read_files_.contains(pipe.id) && !pipe.is_duplex) {
    throw Error(ErrorKind::output, "cannot write {}: the job reads it", pipe.path);
  }
  if (!written_pipes_.insert(pipe.id).second) {
    throw Error(ErrorKind::invalid, "two outputs would both be written to {}", pipe.path);
  }
}

void Claims::needs_room(const Folder& folder, Index bytes, const fs::path& shown) {
  folder.check_room(room_[folder.file_system()] += bytes, shown);
}

}  // namespace headrace

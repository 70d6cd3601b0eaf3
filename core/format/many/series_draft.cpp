#include "core/format/many/series_draft.hpp"

#include <linux/limits.h>

#include <algorithm>
#include <random>
#include <tuple>
#include <utility>

#include "core/format/draft.hpp"

namespace headrace {
namespace {

namespace fs = std::filesystem;

/// In the hidden folder, it tells whoever discards the work that the series' folder was missing.
const char* const kNewFolderMark = "new-folder";

std::optional<std::string> missing_folder(const Files& files, const fs::path& path) {
  if (files.status(path.parent_path())) return std::nullopt;
  return files.locate_output(path.parent_path()).name;
}

}  // namespace

SeriesDraft::SeriesDraft(const Files& files, fs::path path, NamePattern pattern, Index count,
                         bool overwrite)
    : path_(std::move(path)),
      pattern_(std::move(pattern)),
      count_(count),
      overwrite_(overwrite),
      missing_(missing_folder(files, path_)),
      folder_(files.locate_output(missing_ ? path_.parent_path() : path_).folder),
      token_(std::random_device()()) {
  check_names();
}

std::vector<fs::path> SeriesDraft::targets() const {
  const fs::path folder = missing_ ? folder_.path() / *missing_ : folder_.path();
  std::vector<fs::path> targets;
  targets.reserve(count_);
  for (Index number = 0; number < count_; ++number) {
    targets.push_back(folder / pattern_.name(number));
  }
  return targets;
}

std::vector<std::string> SeriesDraft::warnings() const {
  const std::vector<Index> numbers = existing();
  const auto first = std::ranges::lower_bound(numbers, count_);
  if (first == numbers.end()) return {};
  return {fmt::format("{} writes {} files, and leaves {} with higher numbers as they are, from {}",
                      path_.string(), count_, numbers.end() - first, pattern_.name(*first))};
}

void SeriesDraft::begin(const std::string& work_id) {
  const std::optional<std::string> missing = std::exchange(missing_, std::nullopt);
  if (missing) folder_ = folder_.create_folder(*missing, ACCESSPERMS);
  hidden_ = folder_.create_folder(hidden_name(path_.filename(), work_id), S_IRWXU);
  if (missing) std::ignore = hidden_->create(kNewFolderMark, S_IRUSR | S_IWUSR, path_);
}

std::shared_ptr<File> SeriesDraft::share(Index number) const {
  return create(number, std::to_string(number));
}

std::shared_ptr<File> SeriesDraft::attempt(Index number) const {
  return create(number, attempt_name(number));
}

void SeriesDraft::adopt(Index number) const {
  std::ignore = hidden_->rename(attempt_name(number), std::to_string(number), true);
}

void SeriesDraft::sync() const {
  for (Index number = 0; number < count_; ++number) {
    if (hidden_->status(std::to_string(number))) continue;
    throw Error(ErrorKind::output, "{} was not written whole", shown(number).string());
  }
  hidden_->sync_file_system();
}

void SeriesDraft::check_names() const {
  if (pattern_.name(std::max<Index>(count_ - 1, 0)).size() > NAME_MAX) {
    throw file_error(ErrorKind::output, "write", path_, ENAMETOOLONG);
  }
  for (const Index number : existing()) {
    const auto found = number < count_ ? folder_.status(pattern_.name(number)) : std::nullopt;
    if (!found) continue;
    if (!S_ISREG(found->st_mode)) {
      throw Error(ErrorKind::output, "cannot write {}: it is {}", shown(number).string(),
                  S_ISLNK(found->st_mode) ? "a symbolic link" : file_type(*found));
    }
    if (!overwrite_) throw already_exists(shown(number));
  }
}

void SeriesDraft::publish() const {
  for (Index number = 0; number < count_; ++number) {
    if (hidden_->move(std::to_string(number), folder_, pattern_.name(number), overwrite_)) continue;
    throw already_exists(shown(number));
  }
  folder_.remove(hidden_->path().filename());
  folder_.sync();
}

fs::path SeriesDraft::shown(Index number) const {
  return path_.parent_path() / pattern_.name(number);
}

std::string SeriesDraft::attempt_name(Index number) const {
  return fmt::format("{}.{:x}", number, token_);
}

std::shared_ptr<File> SeriesDraft::create(Index number, const std::string& name) const {
  return hidden_->create(name, mode_for(folder_, pattern_.name(number)), shown(number));
}

std::vector<Index> SeriesDraft::existing() const {
  if (missing_) return {};
  std::vector<Index> numbers;
  for (const std::string& name : folder_.names()) {
    if (const auto number = pattern_.number(name)) numbers.push_back(*number);
  }
  std::ranges::sort(numbers);
  return numbers;
}

void discard_series(const Files& files, const fs::path& path, const std::string& work_id) {
  const Folder folder = files.locate_output(path).folder;
  const std::string hidden = hidden_name(path.filename(), work_id);
  const std::optional<Folder> made = folder.enter(hidden);
  const bool is_new = made && made->status(kNewFolderMark);
  folder.remove(hidden);
  if (!is_new) return;
  const Location above = files.locate_output(folder.path());
  above.folder.remove_if_empty(above.name);
}

}  // namespace headrace

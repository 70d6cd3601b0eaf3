#include "core/format/many/series_draft.hpp"

#include <linux/limits.h>

#include <algorithm>
#include <random>
#include <tuple>
#include <utility>

#include "core/format/draft.hpp"
#include "core/format/ledger.hpp"
#include "core/format/tree.hpp"

namespace headrace {
namespace {

namespace fs = std::filesystem;

/// In the hidden folder, it tells whoever discards the work that the series' folder was missing.
const char* const kNewFolderMark = "new-folder";

std::optional<std::string> missing_folder(const Files& files, const fs::path& path) {
  if (files.status(path.parent_path())) return std::nullopt;
  return files.locate_output(path.parent_path()).name;
}

/// A sealed series, whose members are each still hidden or under their names.
struct Handover {
  Handover(const Files& files, const fs::path& path, const std::string& work_id)
      : pattern(NamePattern::of(path).value_or(NamePattern{})),
        folder(files.locate_output(path).folder),
        hidden_entry(hidden_name(path.filename(), work_id)),
        hidden(folder.enter(hidden_entry)) {}

  [[nodiscard]] std::optional<FileStatus> still_hidden(Index number) const {
    return hidden ? hidden->status(std::to_string(number)) : std::nullopt;
  }

  [[nodiscard]] bool matches(const Seal& seal) const {
    Fingerprint all = 0;
    for (Index number = 0; number < seal.members; ++number) {
      std::optional<FileStatus> member = still_hidden(number);
      if (!member) member = folder.status(pattern.name(number));
      all = fingerprint_of({all, Version(member).identity()});
    }
    return all == seal.own;
  }

  NamePattern pattern;
  Folder folder;
  std::string hidden_entry;
  std::optional<Folder> hidden;
};

bool finds(const Files& files, const OutputSpec& spec, const std::string& work_id,
           const Seal& seal) {
  return !missing_folder(files, spec.path) && Handover(files, spec.path, work_id).matches(seal);
}

void publish(const Files& files, const OutputSpec& spec, const std::string& work_id,
             const Seal& seal) {
  const Handover series(files, spec.path, work_id);
  if (!series.matches(seal)) throw draft_is_lost(spec.path);
  for (Index number = 0; series.hidden && number < seal.members; ++number) {
    const std::optional<FileStatus> member = series.still_hidden(number);
    const std::string name = series.pattern.name(number);
    if (!member ||
        series.hidden->move(std::to_string(number), series.folder, name, seal.replaces)) {
      continue;
    }
    // Where a move is a link and a removal, a crash may have come between them.
    if (Version(series.folder.status(name)).identity() == Version(member).identity()) continue;
    throw already_exists(fs::path(spec.path).parent_path() / name);
  }
  series.folder.sync();
  series.folder.remove(series.hidden_entry);
  series.folder.sync();
}

void discard(const Files& files, const OutputSpec& spec, const std::string& work_id) {
  const Handover series(files, spec.path, work_id);
  const bool is_new = series.hidden && series.hidden->status(kNewFolderMark);
  series.folder.remove(series.hidden_entry);
  if (series.hidden) series.folder.sync();
  if (!is_new) return;
  const Location above = files.locate_output(series.folder.path());
  above.folder.remove_if_empty(above.name);
}

}  // namespace

const Publisher kSeriesPublisher{finds, publish, discard};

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

std::vector<fs::path> SeriesDraft::paths() const {
  const fs::path folder = target().path;
  std::vector<fs::path> paths;
  paths.reserve(count_);
  for (Index number = 0; number < count_; ++number) paths.push_back(folder / pattern_.name(number));
  return paths;
}

Target SeriesDraft::target() const {
  return {missing_ ? folder_.path() / *missing_ : folder_.path(),
          Target::Series{pattern_.before, pattern_.after}};
}

std::vector<std::string> SeriesDraft::warnings() const {
  const std::vector<Index> numbers = existing();
  const auto first = std::ranges::lower_bound(numbers, count_);
  if (first == numbers.end()) return {};
  return {fmt::format("{} writes {} files, and leaves {} with higher numbers as they are, from {}",
                      path_.string(), count_, numbers.end() - first, pattern_.name(*first))};
}

std::optional<Folder> SeriesDraft::find_hidden(const std::string& work_id) const {
  return missing_ ? std::nullopt : folder_.enter(hidden_name(path_.filename(), work_id));
}

void SeriesDraft::begin(const std::string& work_id) {
  const std::optional<std::string> missing = std::exchange(missing_, std::nullopt);
  if (missing) {
    Folder made = folder_.create_folder(*missing, ACCESSPERMS);
    folder_.sync();
    folder_ = std::move(made);
  }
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

std::shared_ptr<Ledger> SeriesDraft::keep_ledger(Index number) {
  return ledgers_.emplace_back(
      std::make_shared<Ledger>(*hidden_, fmt::format("{}.ledger", number), shown(number)));
}

void SeriesDraft::checkpoint() const {
  for (const auto& ledger : ledgers_) ledger->save(*hidden_);
  sync_tree(folder_, *hidden_, count_);
}

Seal SeriesDraft::seal() const {
  sync_tree(folder_, *hidden_, count_);
  Seal seal{.replaces = overwrite_, .members = count_};
  for (Index number = 0; number < count_; ++number) {
    const std::optional<FileStatus> member = hidden_->status(std::to_string(number));
    if (!member) throw Error(ErrorKind::output, "{} was not written whole", shown(number).string());
    seal.own = fingerprint_of({seal.own, Version(member).identity()});
  }
  return seal;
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
    check_replaceable(folder_, pattern_.name(number), *found);
  }
}

fs::path SeriesDraft::shown(Index number) const {
  return path_.parent_path() / pattern_.name(number);
}

std::string SeriesDraft::attempt_name(Index number) const {
  return fmt::format("{}.{:x}", number, token_);
}

std::shared_ptr<File> SeriesDraft::create(Index number, const std::string& name) const {
  return hidden_->create(name, folder_.mode_to_replace(pattern_.name(number), DEFFILEMODE),
                         shown(number));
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

}  // namespace headrace

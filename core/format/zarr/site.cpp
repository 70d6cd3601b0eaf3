// An array grows in a hidden folder in the nearest folder that exists, so that a failed job leaves
// no group behind. It lies one level down there, where readers do not take it for a group's member.
#include "core/format/zarr/site.hpp"

#include <linux/limits.h>

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "core/format/draft.hpp"
#include "core/format/many/name_pattern.hpp"
#include "core/format/tree.hpp"
#include "core/format/zarr/consolidated.hpp"

namespace headrace::zarr {
namespace {

namespace fs = std::filesystem;

constexpr const char* kArrayFolder = "array";

std::string group_file(std::size_t step) { return fmt::format("group-{}", step); }

void check_name(const std::string& name, const OutputSpec& spec) {
  static constexpr std::array kReserved{"..",       kNodeFile,       kArrayFile,
                                        kGroupFile, kAttributesFile, kConsolidatedFile};
  if (std::ranges::count(kReserved, name) > 0) {
    throw Error(ErrorKind::invalid, "{}: '{}' cannot name an array or a group", spec.path, name);
  }
  if (NamePattern::of(name)) {
    throw Error(ErrorKind::invalid, "{}: Zarr is not written as a series, so '{}' cannot name it",
                spec.path, name);
  }
}

/// Nothing if it is missing, or a folder without metadata.
std::optional<Node> node_at(const Files& files, const fs::path& path, const fs::path& output) {
  const std::optional<FileStatus> status = files.status(path);
  if (!status) return std::nullopt;
  if (!S_ISDIR(status->st_mode)) {
    throw Error(ErrorKind::output, "cannot write {}: {} is {}", output.string(),
                path == output ? "it" : path.string(), file_type(*status));
  }
  return read_node(files, files.open_folder(path));
}

/// For a folder that the output does not name as a group, and which may be out of reach.
std::optional<Node> group_by_chance(const Files& files, const fs::path& path) {
  try {
    std::optional<Node> node = read_node(files, files.open_folder(path));
    return node && !node->is_array ? node : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

int version_of(const Folder& array) { return array.status(kNodeFile) ? 3 : 2; }

}  // namespace

Fingerprint identity_of(const Folder& array) {
  const char* document = version_of(array) == 3 ? kNodeFile : kArrayFile;
  return fingerprint_of(
      {Version(array.status(".")).identity(), Version(array.status(document)).identity()});
}

Site::Site(const Files& files, const OutputSpec& spec) : files_(&files) {
  const Location store = files.locate_output(spec.path);
  steps_.push_back((store.folder.path() / store.name).lexically_normal());
  for (const fs::path& name : fs::path(spec.name.value_or("")).relative_path()) {
    check_name(name, spec);
    if (!name.empty() && name != ".") steps_.push_back(path() / name);
  }
}

std::vector<Location> Site::reachable() const {
  std::vector<Location> locations;
  for (const fs::path& step : steps_) {
    const auto& [folder, name] = locations.emplace_back(files_->locate_output(step));
    if (!folder.status(name)) break;
  }
  return locations;
}

fs::path Site::target() const {
  const std::vector<Location> locations = reachable();
  fs::path real = locations.back().folder.path() / locations.back().name;
  for (const fs::path& step : steps_ | std::views::drop(locations.size())) real /= step.filename();
  return real;
}

Folder Site::nearest_folder() const { return std::move(reachable().back().folder); }

std::vector<Site::Group> Site::groups() const {
  std::vector<Group> found;
  for (const fs::path& step : steps_ | std::views::reverse | std::views::drop(1)) {
    std::optional<Node> node = node_at(*files_, step, path());
    if (node && node->is_array) {
      throw Error(ErrorKind::output, "cannot write {}: {} is an array, not a group",
                  path().string(), step.string());
    }
    if (node) found.push_back({step, std::move(*node)});
  }
  for (fs::path above = steps_.front(); above.has_relative_path();) {
    above = above.parent_path();
    std::optional<Node> node = group_by_chance(*files_, above);
    if (!node) break;
    found.push_back({above, std::move(*node)});
  }
  return found;
}

std::optional<int> Site::group_version() const {
  const std::vector<Group> found = groups();
  return found.empty() ? std::nullopt : std::optional(found.front().node.version);
}

void Site::check(int version, bool overwrite) const {
  for (const fs::path& step : steps_) {
    if (step.filename().native().size() <= NAME_MAX) continue;
    throw file_error(ErrorKind::output, "write", path(), ENAMETOOLONG);
  }
  const std::vector<Group> found = groups();
  if (!found.empty() && found.front().node.version != version) {
    throw Error(ErrorKind::invalid, "cannot write {} with zarr_format {}: the group {} has {}",
                path().string(), version, found.front().path.string(), found.front().node.version);
  }
  for (const Group& group : found) check_consolidated(*files_, group.path, version);
  check_target(overwrite);
}

void Site::check_target(bool overwrite) const {
  const std::optional<Node> node = node_at(*files_, path(), path());
  const std::optional<FileStatus> existing = files_->status(path());
  if (!existing) return;
  if (node && !node->is_array) {
    throw Error(ErrorKind::output,
                "cannot write {0}: it is a Zarr group, which is never replaced; name an array in "
                "it, as in {0}/NAME",
                path().string());
  }
  if (!node && !files_->open_folder(path()).names().empty()) {
    throw Error(ErrorKind::output,
                "cannot write {}: it is a folder and not a Zarr array, so it is never replaced",
                path().string());
  }
  if (!overwrite) throw already_exists(path());
  const auto [outer, name] = files_->locate_output(path());
  check_replaceable(outer, name, *existing);
}

Location Site::hidden(const std::string& work_id) const {
  const std::string name = hidden_name(path(), work_id);
  std::vector<Location> locations = reachable();
  const auto made = std::ranges::find_if(
      locations, [&](const Location& step) { return step.folder.status(name).has_value(); });
  return {std::move(made != locations.end() ? *made : locations.back()).folder, name};
}

Folder Site::create(const std::string& work_id, int version) const {
  const auto [outer, name] = hidden(work_id);
  const Folder folder = outer.create_folder(name, ACCESSPERMS);
  for (std::size_t step = 0; step + 1 < steps_.size(); ++step) {
    write_document(*folder.create(group_file(step), DEFFILEMODE, steps_[step]),
                   group_document(version).second);
  }
  const Location target = std::move(reachable().back());
  return folder.create_folder(kArrayFolder,
                              target.folder.mode_to_replace(target.name, ACCESSPERMS));
}

Folder Site::hidden_folder(const std::string& work_id) const {
  const auto [outer, name] = hidden(work_id);
  std::optional<Folder> folder = outer.enter(name);
  if (!folder) throw draft_is_lost(path());
  return std::move(*folder);
}

std::optional<Folder> Site::draft(const std::string& work_id) const {
  const auto [outer, name] = hidden(work_id);
  const std::optional<Folder> folder = outer.enter(name);
  return folder ? folder->enter(kArrayFolder) : std::nullopt;
}

void Site::sync(const std::string& work_id, Index file_count) const {
  sync_tree(hidden(work_id).folder, hidden_folder(work_id), file_count);
}

bool Site::is_published(const Seal& seal) const {
  const Location last = std::move(reachable().back());
  const std::optional<Folder> array = last.folder.enter(last.name);
  return array && identity_of(*array) == seal.own;
}

bool Site::finds(const std::string& work_id, const Seal& seal) const {
  if (is_published(seal)) return true;
  const std::optional<Folder> array = draft(work_id);
  return array && identity_of(*array) == seal.own;
}

void Site::move_into_place(const std::string& work_id, const Seal& seal) const {
  const std::optional<Folder> array = draft(work_id);
  if (!array || identity_of(*array) != seal.own) throw draft_is_lost(path());
  const int version = version_of(*array);
  check(version, seal.replaces);
  const Folder folder = hidden_folder(work_id);
  for (std::size_t step = 0; step + 1 < steps_.size(); ++step) {
    if (node_at(*files_, steps_[step], path())) continue;
    const auto [outer, name] = files_->locate_output(steps_[step]);
    const Folder group = outer.create_folder(name, ACCESSPERMS);
    outer.sync();  // or the file could be lost with it
    // Another job may have been quicker.
    std::ignore = folder.move(group_file(step), group, group_document(version).first, false);
    group.sync();
  }
  const auto [outer, name] = files_->locate_output(path());
  if (!folder.move_folder(kArrayFolder, outer, name, seal.replaces)) throw already_exists(path());
}

void Site::publish(const std::string& work_id, const Seal& seal) const {
  // After an exchange, the hidden folder holds the array that was replaced.
  if (!is_published(seal)) move_into_place(work_id, seal);
  files_->locate_output(path()).folder.sync();
  const int version = version_of(files_->open_folder(path()));
  for (const Group& group : groups()) {
    update_consolidated(*files_, group.path, version, path(), work_id);
  }
  const auto [folder, name] = hidden(work_id);
  folder.remove(name);
}

void Site::discard(const std::string& work_id) const {
  const auto [folder, name] = hidden(work_id);
  if (!folder.status(name)) return;
  folder.remove(name);
  for (const Group& group : groups()) {
    discard_consolidated(*files_, group.path, group.node.version, work_id);
  }
}

}  // namespace headrace::zarr

#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/format/files.hpp"
#include "core/format/output.hpp"
#include "core/format/zarr/node.hpp"

namespace headrace::zarr {

/// Tells the folder of a new array from any other, wherever it is moved.
Fingerprint identity_of(const Folder& array);

/// Where a new array goes, and the groups above it. Each call looks at them as they are then, since
/// other jobs may be adding to the same store.
class Site {
 public:
  Site(const Files& files, const OutputSpec& spec);

  [[nodiscard]] const std::filesystem::path& path() const { return steps_.back(); }
  /// The path with no link in it.
  [[nodiscard]] std::filesystem::path target() const;
  /// The nearest folder above the array that exists.
  [[nodiscard]] Folder nearest_folder() const;
  [[nodiscard]] bool is_in_group() const { return steps_.size() > 1 || !groups().empty(); }
  /// Of the nearest group that exists.
  [[nodiscard]] std::optional<int> group_version() const;
  /// Throws unless an array of this version may be put here.
  void check(int version, bool overwrite) const;

  /// Makes or joins the hidden folder of this work, with the metadata of any groups to come, and
  /// returns the array's folder in it.
  [[nodiscard]] Folder create(const std::string& work_id, int version) const;
  /// That array's folder, if it is there.
  [[nodiscard]] std::optional<Folder> draft(const std::string& work_id) const;
  void sync(const std::string& work_id, Index file_count) const;

  // As a Publisher does.
  [[nodiscard]] bool finds(const std::string& work_id, const Seal& seal) const;
  /// Makes the missing groups, moves the array into place, and removes the hidden folder.
  void publish(const std::string& work_id, const Seal& seal) const;
  void discard(const std::string& work_id) const;

 private:
  struct Group {
    std::filesystem::path path;
    Node node;
  };

  /// Those that exist, from the nearest.
  [[nodiscard]] std::vector<Group> groups() const;
  /// The steps up to the first that does not exist.
  [[nodiscard]] std::vector<Location> reachable() const;
  [[nodiscard]] Location hidden(const std::string& work_id) const;
  [[nodiscard]] Folder hidden_folder(const std::string& work_id) const;
  [[nodiscard]] bool is_published(const Seal& seal) const;
  void check_target(bool overwrite) const;
  void move_into_place(const std::string& work_id, const Seal& seal) const;

  const Files* files_;
  std::vector<std::filesystem::path> steps_;  // the store, each group below it, and the array
};

}  // namespace headrace::zarr

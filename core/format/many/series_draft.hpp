#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/format/format.hpp"
#include "core/format/many/name_pattern.hpp"

namespace headrace {

/// Numbered files that grow in a hidden folder beside their targets, and then take their names.
class SeriesDraft {
 public:
  /// Throws if a name is taken, and may not be replaced.
  SeriesDraft(const Files& files, std::filesystem::path path, NamePattern pattern, Index count,
              bool overwrite);

  /// The series' own, or until that is made, the one above it.
  [[nodiscard]] const Folder& folder() const { return folder_; }
  [[nodiscard]] std::vector<std::filesystem::path> paths() const;
  [[nodiscard]] Target target() const;
  /// Of files that a longer series has left, which a glob would take for part of this one.
  [[nodiscard]] std::vector<std::string> warnings() const;

  [[nodiscard]] std::optional<Folder> find_hidden(const std::string& work_id) const;
  /// Makes the folders, or joins those that work of this id has made.
  void begin(const std::string& work_id);
  /// Makes or joins a member's file.
  [[nodiscard]] std::shared_ptr<File> share(Index number) const;
  /// Makes a file that no other worker touches, and that is the member only once it is `adopt`ed.
  [[nodiscard]] std::shared_ptr<File> attempt(Index number) const;
  void adopt(Index number) const;
  /// For a shared file that chunks are appended to. Only before the first checkpoint.
  [[nodiscard]] std::shared_ptr<Ledger> keep_ledger(Index number);

  void checkpoint() const;
  /// Throws unless every member is there.
  [[nodiscard]] Seal seal() const;
  void check_names() const;

 private:
  [[nodiscard]] std::filesystem::path shown(Index number) const;
  [[nodiscard]] std::string attempt_name(Index number) const;
  [[nodiscard]] std::shared_ptr<File> create(Index number, const std::string& name) const;
  /// In order, the numbers that the pattern finds in the folder.
  [[nodiscard]] std::vector<Index> existing() const;

  std::filesystem::path path_;
  NamePattern pattern_;
  Index count_;
  bool overwrite_;
  std::optional<std::string> missing_;  // the series' folder, until it is made
  Folder folder_;
  std::optional<Folder> hidden_;
  std::vector<std::shared_ptr<Ledger>> ledgers_;
  unsigned token_;  // tells this worker's attempts from those of others
};

/// Discarding also removes the series' folder, if this work made it and nothing else is there.
extern const Publisher kSeriesPublisher;

}  // namespace headrace

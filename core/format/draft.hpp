#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "core/format/format.hpp"

namespace headrace {

/// The name under which work of this id makes `name`, in the same folder.
std::string hidden_name(const std::string& name, const std::string& work_id);

Error already_exists(const std::string& path);
Error draft_is_lost(const std::string& path);

/// A file that grows hidden beside its target, and then takes its name.
class Draft {
 public:
  /// Throws if the name is taken, and may not be replaced.
  Draft(const Files& files, std::string path, bool overwrite);

  [[nodiscard]] const Folder& folder() const { return target_.folder; }
  [[nodiscard]] std::filesystem::path target() const { return folder().path() / target_.name; }

  /// As `Output` has them. Values written in place are gone if the file is cut short of them.
  [[nodiscard]] std::optional<Fingerprint> mark(const std::string& work_id, Index flat_bytes) const;
  [[nodiscard]] Index bytes_held(const std::string& work_id) const;

  /// Joins the file if work of this id has made it.
  std::shared_ptr<File> create(const std::string& work_id);
  /// After `create`, for a file that chunks are appended to.
  std::shared_ptr<Ledger> keep_ledger();
  void checkpoint();
  Seal seal();
  void check_name() const;
  void publish(const Seal& seal) const;

 private:
  void sync();

  std::string path_;
  Location target_;
  bool overwrite_;
  std::string work_id_;
  std::shared_ptr<File> file_;
  std::shared_ptr<Ledger> ledger_;
  bool is_name_synced_ = false;
};

/// For the file of a Draft.
extern const Publisher kDraftPublisher;

}  // namespace headrace

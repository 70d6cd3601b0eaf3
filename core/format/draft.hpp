#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "core/format/files.hpp"

namespace headrace {

/// The name under which work of this id makes `name`, in the same folder.
std::string hidden_name(const std::string& name, const std::string& work_id);

Error already_exists(const std::string& path);

/// For a file that is to take this name. One that was private stays so when it is replaced.
mode_t mode_for(const Folder& folder, const std::string& name);

/// A file that grows hidden beside its target, and then takes its name.
class Draft {
 public:
  /// Throws if the name is taken, and may not be replaced.
  Draft(const Files& files, std::string path, bool overwrite);

  [[nodiscard]] const Folder& folder() const { return target_.folder; }
  [[nodiscard]] std::filesystem::path target() const { return folder().path() / target_.name; }

  /// Joins the file if work of this id has made it.
  std::shared_ptr<File> create(const std::string& work_id);
  void check_name() const;
  /// Sync the file first.
  void publish() const;

 private:
  std::string path_;
  Location target_;
  bool overwrite_;
  std::string hidden_name_;
};

/// Removes the hidden file or folder of a path.
void discard_draft(const Files& files, const std::string& path, const std::string& work_id);

}  // namespace headrace

#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "core/format/files.hpp"
#include "core/format/hdf5/container.hpp"
#include "core/format/version.hpp"

namespace headrace::hdf5 {

/// A file or an object that is named, but is not there.
struct Absent : Error {
  using Error::Error;
};

/// An object's name as if its file were a folder, which is how a job claims it.
inline std::filesystem::path place_of(std::filesystem::path file, const std::string& name) {
  return file += name;
}

/// Follows names from file to file, through `Files`, and remembers which files an input rests on.
class Trail {
 public:
  explicit Trail(const Files& files) : files_(&files) {}

  /// Throws if it has opened this path before, and found another file.
  std::shared_ptr<File> open(const std::filesystem::path& path);
  /// Where the file lies that an object names. Throws Absent.
  [[nodiscard]] std::filesystem::path locate(const Object& naming, const std::string& file) const;
  /// Follows soft and external links too. Throws Absent.
  Object find(const Object& group, const std::string& name);

  [[nodiscard]] std::vector<FileId> file_ids() const;
  [[nodiscard]] Fingerprint fingerprint() const;
  /// The datasets that it has found, each as `place_of` gives it.
  [[nodiscard]] std::vector<std::filesystem::path> places() const;
  void check_unchanged() const;

 private:
  Object walk(Object from, const std::string& name, int& links_left);
  Object follow(const Object& group, const std::string& link, int& links_left);

  const Files* files_;
  // Guarded by the Lock, and by each file's path.
  std::map<std::string, FileStatus> opened_;
  std::map<std::string, std::set<std::string>> datasets_;
};

}  // namespace headrace::hdf5

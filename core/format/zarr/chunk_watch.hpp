#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "core/format/files.hpp"
#include "core/format/version.hpp"
#include "core/format/zarr/scheme.hpp"

namespace headrace::zarr {

/// Notices chunks that change while a job reads their array. A job that reads few of them pays only
/// for those. Once it has read a fair share, or a fingerprint is asked for, all are surveyed. Calls
/// may come from any thread.
class ChunkWatch {
 public:
  ChunkWatch(const Files& files, const Folder& array, const Scheme& scheme, std::string shown);

  /// Before the file is read. It is null if the key is missing.
  void note(const std::string& key, const File* file);
  [[nodiscard]] Fingerprint fingerprint();
  void check_unchanged();
  /// Whether there is a file for every key.
  [[nodiscard]] bool finds_all_files();

 private:
  struct Survey {
    Version version;
    Index files = 0;
  };

  [[nodiscard]] Survey survey() const;
  void survey(const Folder& folder, const std::string& prefix, Index levels, Survey& all) const;
  const Survey& watch_all();
  void check_noted() const;

  const Files* files_;
  const Folder* array_;
  const Scheme* scheme_;
  std::string shown_;

  std::atomic<bool> watches_all_ = false;
  std::mutex mutex_;
  std::map<std::string, Version> noted_;  // by key
  Survey all_;
};

}  // namespace headrace::zarr

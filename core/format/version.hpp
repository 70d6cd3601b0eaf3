#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <optional>
#include <string_view>

#include "core/format/file.hpp"

namespace headrace {

class Files;

/// Stands for many facts, and is the same in every release: journals keep it.
using Fingerprint = std::uint64_t;

Fingerprint fingerprint_of(std::initializer_list<std::uint64_t> facts);
Fingerprint fingerprint_of(std::string_view text);

/// What tells a file from another, and from itself after a write. It leaves out the number of the
/// device, which a reboot may change.
class Version {
 public:
  /// Of what does not exist.
  Version() = default;
  explicit Version(const std::optional<FileStatus>& status);

  /// Changes whenever the data may have.
  [[nodiscard]] Fingerprint fingerprint() const { return fingerprint_of({identity_, touched_}); }
  /// Survives a rename, but misses a writer who sets the time back.
  [[nodiscard]] Fingerprint identity() const { return identity_; }
  /// A new mode, owner or hard link is no change of data.
  [[nodiscard]] bool has_data_of(const Version& earlier) const;
  /// Throws, with the cause, unless it `has_data_of` the earlier one.
  void check_against(const Version& earlier, const std::filesystem::path& shown) const;

  /// Makes this the version of several files, which may come in any order.
  void include(std::string_view name, const Version& file);

 private:
  ino_t inode_ = 0;
  Index size_ = 0;
  Fingerprint identity_ = 0;    // the inode, the size and the time of modification
  Fingerprint touched_ = 0;     // the time of the last change of any kind
  Fingerprint attributes_ = 0;  // what else such a change may have been
};

/// Throws unless the path still leads to the same data.
void check_unchanged(const Files& files, const std::filesystem::path& path, const Version& earlier);

}  // namespace headrace

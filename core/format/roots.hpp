#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>
#include <vector>

#include "core/format/access.hpp"

namespace headrace {

/// Begins the name of everything that Headrace keeps beside an output while a job runs.
inline constexpr std::string_view kHiddenPrefix = ".headrace-";

/// Decides which paths a job may use. A `real` path is absolute, and has no link and no "..".
class Roots {
 public:
  enum class Use : std::uint8_t { read, write };

  /// No roots allows every path. Otherwise the private paths, and all hidden names, are denied even
  /// within a root.
  Roots(std::vector<std::filesystem::path> roots, std::vector<std::filesystem::path> private_paths);

  /// What these and `access` both allow; what may be written may be read. Its folders are taken as
  /// real paths, so one that has become a link holds nothing.
  [[nodiscard]] Roots within(const Access& access) const;

  /// The real path that `path` leads to. Throws if that is denied, in the same words whatever lies
  /// there.
  [[nodiscard]] std::filesystem::path resolve(const std::filesystem::path& path, Use use) const;

  /// Whether it lies in a root, private or not.
  [[nodiscard]] bool cover(const std::filesystem::path& real, Use use) const;
  [[nodiscard]] bool is_private(const std::filesystem::path& real) const;
  /// Whether it is a private path, or a folder above one.
  [[nodiscard]] bool leads_to_private(const std::filesystem::path& real) const;

 private:
  [[nodiscard]] bool leads_to_a_root(const std::filesystem::path& real) const;
  [[nodiscard]] std::filesystem::path follow(const std::filesystem::path& path,
                                             int& links_left) const;

  std::vector<std::filesystem::path> given_;
  std::vector<std::filesystem::path> private_;
  Access allowed_;
  bool is_narrowed_ = false;
};

}  // namespace headrace

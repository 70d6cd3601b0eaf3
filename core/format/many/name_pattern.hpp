#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/base/units.hpp"

namespace headrace {

/// The names of a series of files, such as slice_{:05}.tif.
struct NamePattern {
  std::string before;
  std::size_t width = 0;  // to which zeros pad the number
  std::string after;

  /// Of the path's last name. Nothing if that has none of the fields {}, {:d}, {:0N} and {:0Nd}.
  static std::optional<NamePattern> of(const std::string& path);

  [[nodiscard]] std::string name(Index number) const;
  /// The inverse of `name`.
  [[nodiscard]] std::optional<Index> number(std::string_view candidate) const;
};

}  // namespace headrace

#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace headrace {

/// What one output takes for itself. Two jobs collide where theirs are equal, or one holds the
/// other.
struct Target {
  /// Every name in the folder that has a number between these.
  struct Series {
    std::string prefix;
    std::string suffix;
  };

  std::filesystem::path path;  // with no link in it; of a series, its folder
  std::optional<Series> series;
  std::string output;  // its name in the job
};

}  // namespace headrace

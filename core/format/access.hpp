#pragma once

#include <filesystem>
#include <vector>

namespace headrace {

/// The folders that one client's jobs may use.
struct Access {
  std::vector<std::filesystem::path> read;
  std::vector<std::filesystem::path> write;

  bool operator==(const Access&) const = default;
};

}  // namespace headrace

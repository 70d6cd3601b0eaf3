#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "core/base/units.hpp"

namespace headrace {

struct CheckedJob;
class Files;
enum class Precision : std::uint8_t;

/// An input, or an output that goes to a file.
struct FileUse {
  std::string name;
  Index bytes = 0;  // of the array
  std::optional<dev_t> file_system;
  double cached = 0;  // of an input in one file, the share that the page cache has
  bool is_compressed = false;
  bool is_many_files = false;  // of an output
};

/// What ties a job to measurements. No plan depends on it, but for tuning, which is a setting.
struct Profile {
  /// For people too. Jobs that differ only in names, sizes and constants have the same. Tunings are
  /// stored under it, so a change to how it is spelled loses them.
  std::string kind;
  std::vector<FileUse> inputs;
  std::vector<FileUse> outputs;

  [[nodiscard]] Index input_bytes() const;
};

Profile profile_of(const CheckedJob& job, const Files& files, Precision precision);

}  // namespace headrace

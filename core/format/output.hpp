#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "core/array/array.hpp"
#include "core/format/folder.hpp"
#include "core/format/spec.hpp"

namespace headrace {

/// An array that a job is to write.
struct NewArray {
  OutputSpec spec;
  DType dtype{};
  Shape shape;
  Metadata metadata;    // what a plain conversion keeps, and then what the spec states
  Shape source_chunks;  // of the input that a plain conversion copies; may be empty
};

/// How an array would be stored.
struct Blueprint {
  Layout layout;          // exactly as the Array will have it: in C order, unless it is flat
  Index least_bytes = 0;  // of space that it is sure to take
};

/// A file, a folder or a series that takes one or more arrays. Making one checks that it could be
/// written, and creates nothing. It then grows under a hidden name that workers with the same id
/// share, so destroying it removes nothing: `discard_output` does.
class Output {
 public:
  virtual ~Output() = default;

  /// One for each array.
  [[nodiscard]] virtual std::vector<Blueprint> blueprints() const = 0;
  /// What it would create or replace, with no link in any path.
  [[nodiscard]] virtual std::vector<std::filesystem::path> targets() const = 0;
  /// One that exists, on the file system that it is written to.
  [[nodiscard]] virtual const Folder& folder() const = 0;
  /// Those known before any work.
  [[nodiscard]] virtual std::vector<std::string> warnings() const { return {}; }

  virtual std::vector<std::shared_ptr<Array>> create(const std::string& work_id) = 0;
  /// Completes the files and makes them survive a loss of power. A full disk may first show here.
  virtual void seal() = 0;
  /// Throws if something has since taken a name that may not be replaced.
  virtual void check_names() const = 0;
  /// Gives what is sealed its name.
  virtual void publish() = 0;
};

}  // namespace headrace

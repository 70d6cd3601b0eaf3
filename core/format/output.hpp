#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/array/array.hpp"
#include "core/format/folder.hpp"
#include "core/format/spec.hpp"
#include "core/format/target.hpp"
#include "core/format/version.hpp"

namespace headrace {

/// An array that a job is to write.
struct NewArray {
  OutputSpec spec;
  DType dtype{};
  Shape shape;
  Metadata metadata;  // what a plain conversion keeps, and then what the spec states
  /// What default chunks should follow: those of the input that a plain conversion copies, or
  /// smaller ones that the budgets call for. May be empty.
  Shape source_chunks;
};

/// How an array would be stored.
struct Blueprint {
  Layout layout;          // exactly as the Array will have it: in C order, unless it is flat
  Index least_bytes = 0;  // of space that it is sure to take
};

/// All that it takes to publish a complete output, in any process.
struct Seal {
  Fingerprint own = 0;    // tells its files from any others, under either name
  bool replaces = false;  // whatever has its name
  Fingerprint base = 0;   // of an edited copy, the identity of the file that it was made from
  Index members = 0;      // of a series
};

/// What earlier work has left cannot be gone on with.
struct Unusable : Error {
  using Error::Error;
};

/// A file, a folder or a series that takes one or more arrays. Making one checks that it could be
/// written, and creates nothing. It then grows under a hidden name that work of the same id shares,
/// so destroying it removes nothing: `publish_output` or `discard_output` does.
class Output {
 public:
  virtual ~Output() = default;

  /// One for each array.
  [[nodiscard]] virtual std::vector<Blueprint> blueprints() const = 0;
  /// All that it would create or replace, with no link in any path.
  [[nodiscard]] virtual std::vector<std::filesystem::path> paths() const = 0;
  /// What no other job may write meanwhile.
  [[nodiscard]] virtual Target target(std::size_t array) const = 0;
  /// One that exists, on the file system that it is written to.
  [[nodiscard]] virtual const Folder& folder() const = 0;
  /// Those known before any work.
  [[nodiscard]] virtual std::vector<std::string> warnings() const { return {}; }
  /// Whether several processes may `create` it and write to it at once.
  [[nodiscard]] virtual bool takes_many_writers() const = 0;

  /// Tells what work of this id has begun from anything else under its hidden name. Nothing if that
  /// is missing.
  [[nodiscard]] virtual std::optional<Fingerprint> mark(const std::string& work_id) const = 0;
  /// The space that it has taken so far.
  [[nodiscard]] virtual Index bytes_held(const std::string& work_id) const = 0;

  /// Keeps what a checkpoint of this id has covered, or throws Unusable. The rest may be torn, and
  /// must be written again.
  virtual std::vector<std::shared_ptr<Array>> create(const std::string& work_id) = 0;
  /// Makes every write that has returned survive a loss of power, but for those to a shard that is
  /// not yet whole. One thread may call it while others write.
  virtual void checkpoint() = 0;
  /// Completes the files and makes them survive a loss of power. A full disk may first show here.
  /// Gives one for each array.
  virtual std::vector<Seal> seal() = 0;
  /// Throws if something has since taken a name that may not be replaced.
  virtual void check_names() const = 0;
};

}  // namespace headrace

#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/format/files.hpp"
#include "core/format/input.hpp"
#include "core/format/output.hpp"

namespace headrace {

class Ledger;

/// One array being written to one file.
struct FileWriter {
  std::shared_ptr<Array> array;
  std::function<void()> finish;  // after the last write, and before the sync; may be empty
};

/// How one array would be written to one file.
struct FilePlan {
  Blueprint blueprint;
  /// The file is open for reading and writing, and may hold earlier writes. A flat layout keeps
  /// them all, and its `finish` may come at any time. Any other keeps those in the ledger, if there
  /// is one, and adds its own.
  std::function<FileWriter(const std::shared_ptr<File>&, const std::shared_ptr<Ledger>&)> start;
};

/// Deals with what an Output has left under a hidden name, and needs nothing of its process.
struct Publisher {
  /// Whether all that was sealed is still there, hidden or under its name.
  bool (*finds)(const Files&, const OutputSpec&, const std::string& work_id, const Seal&);
  /// Gives it its name. After a crash at any point, another call completes that.
  void (*publish)(const Files&, const OutputSpec&, const std::string& work_id, const Seal&);
  void (*discard)(const Files&, const OutputSpec&, const std::string& work_id);
};

/// A kind of file. What it cannot do, it leaves null.
struct Format {
  using Words = std::vector<std::string_view>;

  std::string_view name;   // in jobs and in `info`: "hdf5"
  std::string_view title;  // in messages: "HDF5"
  Words extensions;
  Words magics;  // with which a file of any other name begins
  Words input_keys;
  Words output_keys;

  /// A container is given a name, unless `list` gave nothing.
  Input (*open)(const Files&, const InputSpec&) = nullptr;
  /// Of a container, the names of its arrays. Nothing if the path itself is one.
  std::optional<std::vector<std::string>> (*list)(const Files&, const InputSpec&) = nullptr;

  FilePlan (*plan_file)(const NewArray&) = nullptr;
  /// Preferred to `plan_file`, but for a file of a series. It gets all the arrays of one path.
  std::unique_ptr<Output> (*plan_output)(const Files&, std::vector<NewArray>,
                                         bool overwrite) = nullptr;
  /// Needed where the output is more than a `Draft` of its path.
  const Publisher* publisher = nullptr;

  /// Of a container whose arrays would be slow to open one by one.
  Listing (*describe_all)(const Files&, const InputSpec&) = nullptr;
};

}  // namespace headrace

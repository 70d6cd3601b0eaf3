#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/format/hdf5/chunk_store.hpp"
#include "core/format/hdf5/variable.hpp"

namespace headrace::hdf5 {

/// What writing would do to a file.
struct Effect {
  std::vector<std::string> replaced;  // as PATH::NAME
  bool keeps_anything = false;
};

/// Makes the changes in memory, and so throws as writing would. `existing` may be null.
Effect rehearse(const std::string& path, const std::shared_ptr<File>& existing,
                const std::vector<Variable>& variables);

/// Puts arrays in a file, in place of any that have their names.
class Writer {
 public:
  /// The first `kept_bytes` of the file are HDF5 already. With none, the values of flat arrays that
  /// an earlier writer has left stay as they are.
  Writer(const std::shared_ptr<File>& file, Index kept_bytes,
         const std::vector<Variable>& variables);

  [[nodiscard]] const std::vector<std::shared_ptr<Array>>& arrays() const { return arrays_; }
  /// After the last write. It may be called again.
  void finish();

 private:
  std::shared_ptr<Container> container_;
  std::vector<std::shared_ptr<Array>> arrays_;
  std::vector<std::shared_ptr<IndexedChunks>> stores_;
};

}  // namespace headrace::hdf5

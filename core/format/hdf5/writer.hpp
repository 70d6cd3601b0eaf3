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
  /// The file becomes a copy of `original`, unless that is null. It keeps the values that an
  /// earlier writer has left: all of flat arrays, and the chunks in the ledger, which may be null
  /// too.
  Writer(const std::shared_ptr<File>& file, const std::shared_ptr<File>& original,
         const std::vector<Variable>& variables, const std::shared_ptr<Ledger>& ledger);

  [[nodiscard]] const std::vector<std::shared_ptr<Array>>& arrays() const { return arrays_; }
  /// After the last write. It may be called again.
  void finish();

 private:
  std::shared_ptr<Container> container_;
  std::vector<std::shared_ptr<Array>> arrays_;
  std::vector<std::shared_ptr<IndexedChunks>>
      stores_;  // by the array's number; null for a flat one
};

}  // namespace headrace::hdf5

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/format/chunked_array.hpp"
#include "core/format/hdf5/attributes.hpp"
#include "core/format/hdf5/filters.hpp"

namespace headrace::hdf5 {

/// An array to be written, with its keys checked.
struct Variable {
  Variable(const NewArray& array, Dialect in_dialect);

  Dialect dialect;
  std::string name;   // from the root: "/entry/data"
  Chunking chunking;  // with no chunks where it is contiguous
  std::vector<Filter> filters;
  Metadata metadata;

  [[nodiscard]] bool is_flat() const { return chunking.chunks.empty(); }
  [[nodiscard]] CodecChain codecs() const;
  [[nodiscard]] Blueprint blueprint() const;
  /// With its attributes, and the space of a contiguous one, but none of its values.
  [[nodiscard]] Object create(const Object& group) const;
};

}  // namespace headrace::hdf5

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/array/dtype.hpp"

namespace headrace {

struct Attribute {
  std::string name;
  /// Valid JSON. Where `dtype` is floating, "NaN", "Infinity" and "-Infinity" in quotes are
  /// numbers.
  std::string json;
  std::optional<DType> dtype;  // of its numbers, where the format or the values say

  bool operator==(const Attribute&) const = default;
};

/// What a file says of an array, in terms that are the same for every format. A value that marks
/// missing data is the attribute _FillValue, wherever the format keeps it.
struct Metadata {
  std::vector<Attribute> attributes;         // less those that only serve the format
  std::vector<std::string> dimension_names;  // none, or one for each axis, which may be empty
};

}  // namespace headrace

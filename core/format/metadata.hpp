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

/// How each file of a joined array is packed.
struct MixedPacking {
  struct Part {
    std::string path;
    Index extent = 0;                   // along `axis`
    std::vector<Attribute> attributes;  // those for which `is_packing` holds
  };

  std::size_t axis = 0;
  std::vector<Part> parts;  // in order; none where all are packed alike
};

/// What a file says of an array, in terms that are the same for every format. A value that marks
/// missing data is the attribute _FillValue, wherever the format keeps it.
struct Metadata {
  std::vector<Attribute> attributes;         // less those that only serve the format
  std::vector<std::string> dimension_names;  // none, or one for each axis, which may be empty
  MixedPacking mixed_packing;
  /// What a store's missing chunks read as, where that marks nothing: one element, or none.
  std::vector<std::byte> background;
};

/// Whether `decode: cf` reads it: scale_factor, _FillValue and the like.
bool is_packing(const Attribute& attribute);

/// Its one number, or those of its list. Nothing if it holds anything else. A long double is exact
/// for every dtype.
std::optional<std::vector<long double>> numbers_of(const Attribute& attribute);

}  // namespace headrace

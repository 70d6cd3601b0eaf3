#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "proto/json.hpp"

namespace headrace::proto {

/// A position as the parser counts it: from 0, in bytes.
struct Mark {
  std::size_t line = 0;
  std::size_t column = 0;
};

/// Where a mapping's entry is written.
struct EntryMarks {
  Mark key;
  Mark value;
};

struct Marks {
  std::map<std::vector<std::string>, EntryMarks> entries;  // by the keys that lead to each
  Mark latest;                                             // where reading stopped
};

/// Reads one YAML document. Scalars keep their spelling, as scalar.hpp describes, and `on` is a
/// name. Throws Failure, about `marks.latest`.
Json parse_yaml(const std::string& text, Marks& marks);

}  // namespace headrace::proto

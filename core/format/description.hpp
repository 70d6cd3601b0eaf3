#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/array/box.hpp"
#include "core/array/dtype.hpp"
#include "core/format/metadata.hpp"

namespace headrace {

/// What `headrace info` says of an array.
struct FileDescription {
  std::string format;   // a Format's name
  std::string version;  // of the format; empty where it has none
  DType dtype{};
  Shape shape;
  std::string order = "C";            // or "F"
  std::string byte_order = "little";  // or "big"
  Shape chunks;                       // empty where there are none
  Shape shards;
  std::string codec;  // such as "shuffle, gzip"; empty where there is none
  Metadata metadata;
  std::vector<std::pair<std::string, Index>> counts;  // such as of "files" or "series"
};

/// What it says of a container that was given without a name.
struct Listing {
  struct Entry {
    std::string name;
    std::optional<FileDescription> description;
    std::string problem;  // why there is none
  };

  std::string format;
  std::vector<Entry> entries;
};

}  // namespace headrace

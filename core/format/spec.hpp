#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/array/box.hpp"
#include "core/format/metadata.hpp"

namespace headrace {

/// An input as the job states it. docs/files.md describes the keys.
struct InputSpec {
  std::string path;                  // absolute; of a list, the first
  std::optional<std::string> dtype;  // as NumPy spells it: "uint16", ">f4"
  std::optional<Shape> shape;        // one extent may be -1, for as many as the file holds
  std::optional<Index> offset;       // bytes before the data
  std::optional<std::string> order;  // "C" or "F"
  std::optional<Index> series;
  std::optional<std::string> missing;  // "fill" or "error"
  std::optional<std::string> decode;   // "cf" or "none"
  std::optional<Index> concat;
  std::vector<std::string> list;  // where `path` was given as a list, all of it
  /// What followed "::". A format is given the path without it.
  std::optional<std::string> name;

  /// Of the keys that only some formats take, those that are set.
  [[nodiscard]] std::vector<std::string_view> format_keys() const;
};

/// An output file as the job states it.
struct OutputSpec {
  std::string path;                       // absolute
  std::optional<std::string> format;      // by default from the extension
  std::optional<std::string> order;       // "C", the default, or "F"
  std::optional<std::string> byte_order;  // "little", the default, or "big"
  std::optional<Index> npy_version;       // 1, the default, 2 or 3
  std::optional<Shape> chunks;            // -1 is the whole axis
  std::optional<Shape> shards;
  std::optional<std::string> compressor;
  std::optional<Index> level;
  std::optional<Index> zarr_format;
  std::optional<bool> bigtiff;
  std::optional<bool> imagej;
  std::optional<std::vector<std::string>> dimension_names;
  std::optional<std::vector<Attribute>> attrs;
  /// What followed "::". A format is given the path without it.
  std::optional<std::string> name;

  /// Of the keys that only some formats take, those that are set.
  [[nodiscard]] std::vector<std::string_view> format_keys() const;
};

}  // namespace headrace

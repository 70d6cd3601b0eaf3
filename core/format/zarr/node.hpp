#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/format/files.hpp"
#include "core/format/zarr/json.hpp"

namespace headrace::zarr {

inline constexpr const char* kNodeFile = "zarr.json";  // the others are of version 2
inline constexpr const char* kArrayFile = ".zarray";
inline constexpr const char* kGroupFile = ".zgroup";
inline constexpr const char* kAttributesFile = ".zattrs";
inline constexpr const char* kConsolidatedFile = ".zmetadata";

/// A file of JSON that holds an object.
struct Document {
  std::filesystem::path path;
  FileStatus status{};
  Json json;
};

/// Nothing if there is no such file.
std::optional<Document> read_document(const Files& files, const Folder& folder, const char* name);

/// What files of metadata are to hold, by name.
using Documents = std::map<std::string, Json>;

/// The one file that makes a folder a group.
Documents::value_type group_document(int version);
void write_document(const File& file, const Json& json);

/// An array or a group.
struct Node {
  int version = 3;
  bool is_array = false;
  Document document;
};

/// Nothing if the folder has no metadata. Version 3 is preferred where it has both.
std::optional<Node> read_node(const Files& files, const Folder& folder);

/// The paths from a group to all the arrays below it, sorted. Damaged ones are among them.
std::vector<std::string> arrays_below(const Files& files, const Folder& group);

}  // namespace headrace::zarr

#pragma once

#include <filesystem>
#include <string>

#include "core/format/zarr/node.hpp"

// A group may keep a copy of all the metadata below it, which readers then trust over the files.
namespace headrace::zarr {

/// Throws if the group has such a copy, and it could not be updated.
void check_consolidated(const Files& files, const std::filesystem::path& group, int version);

/// Adds or replaces an array below the group, and adds the groups between, if there is such a copy.
void update_consolidated(const Files& files, const std::filesystem::path& group, int version,
                         const std::filesystem::path& array, const std::string& work_id);
/// Removes what an update that was cut short has left.
void discard_consolidated(const Files& files, const std::filesystem::path& group, int version,
                          const std::string& work_id);

}  // namespace headrace::zarr

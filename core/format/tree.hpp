#pragma once

#include <functional>

#include "core/format/folder.hpp"

// Each of these takes a folder with all that lies below it, and follows no link.
namespace headrace {

void for_each_file(const Folder& top, const std::function<void(const FileStatus&)>& visit);

/// The space that its files take.
Index bytes_held_in(const Folder& top);
Index bytes_held_by(const FileStatus& file);

/// Throws unless this user may replace the `entry` of this name, which may also be a file.
void check_replaceable(const Folder& outer, const std::string& name, const FileStatus& entry);

/// Makes it survive a loss of power, with its own name in `outer`. It may be written to meanwhile,
/// and is to have about `file_count` files in the end.
void sync_tree(const Folder& outer, const Folder& top, Index file_count);

}  // namespace headrace

#pragma once

#include <cstddef>
#include <string_view>

#include "core/array/box_copy.hpp"
#include "core/format/file.hpp"

// Files that several machines write at once. Each machine sends a mapping's pages back whole, with
// whatever it last saw of its neighbours' bytes, so these take only system calls.
namespace headrace {

/// Begins the id of work that is spread over machines, and so the names of its hidden files.
inline constexpr std::string_view kSpreadPrefix = "spread-";

/// Whether it is open for writing, and is or lies in a hidden file of such work. If so, this also
/// makes the system send exactly the bytes that are written.
bool join_if_spread(const File& file);

/// Writes rows whose `to` strides are the file's, in as few calls as their gaps allow.
void write_unmapped(const File& file, Index first_byte, const BoxCopy& rows, const std::byte* from,
                    RowCopy copy_row);

}  // namespace headrace

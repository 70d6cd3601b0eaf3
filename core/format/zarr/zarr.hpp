#pragma once

#include "core/format/format.hpp"

namespace headrace {

Format zarr_format();

/// The innermost folder of the path whose name ends in .zarr, unless a ".." follows it.
std::optional<std::filesystem::path> zarr_store_of(const std::filesystem::path& path);

/// Respells s.zarr/a/b as the path s.zarr and the name a/b.
void split_zarr_member(OutputSpec& spec);

}  // namespace headrace

#pragma once

#include "core/format/format.hpp"

namespace headrace {

Format zarr_format();

/// The outermost folder of the path whose name ends in .zarr.
std::optional<std::filesystem::path> zarr_store_of(const std::filesystem::path& path);

}  // namespace headrace

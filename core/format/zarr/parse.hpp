#pragma once

#include "core/format/zarr/json.hpp"
#include "core/format/zarr/scheme.hpp"

namespace headrace::zarr {

/// Reads a .zarray, or the zarr.json of an array. Errors give the cause alone.
Scheme parse_scheme(const Json& document, int version);

}  // namespace headrace::zarr

#pragma once

#include "core/format/output.hpp"
#include "core/format/zarr/node.hpp"
#include "core/format/zarr/scheme.hpp"

namespace headrace::zarr {

/// How a new array is to be stored.
struct Design {
  Scheme scheme;
  Documents documents;
};

/// Throws unless the output's keys suit the array and the version.
Design design_of(const NewArray& array, int version, bool in_group);

}  // namespace headrace::zarr

#pragma once

#include "core/format/format.hpp"

namespace headrace {

Format hdf5_format();
Format netcdf_format();

}  // namespace headrace

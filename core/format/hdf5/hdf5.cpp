#include "core/format/hdf5/hdf5.hpp"

namespace headrace {

Format hdf5_format() { return {"hdf5", "HDF5", {".h5", ".hdf5", ".hdf", ".nxs"}}; }

Format netcdf_format() { return {"netcdf", "NetCDF", {".nc", ".nc4"}}; }

}  // namespace headrace

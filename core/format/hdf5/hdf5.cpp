#include "core/format/hdf5/hdf5.hpp"

#include "core/format/hdf5/output.hpp"
#include "core/format/hdf5/reader.hpp"

namespace headrace {
namespace {

using hdf5::Dialect;

template <Dialect kDialect>
Format completed(Format format) {
  format.input_keys = {"missing"};
  format.output_keys = {"byte_order", "chunks", "compressor", "level", "dimension_names", "attrs"};
  format.open = [](const Files& files, const InputSpec& spec) {
    return hdf5::open_dataset(files, spec, kDialect);
  };
  format.list = [](const Files& files, const InputSpec& spec) {
    return std::optional(hdf5::list_arrays(files, spec, kDialect));
  };
  format.describe_all = [](const Files& files, const InputSpec& spec) {
    return hdf5::describe_datasets(files, spec, kDialect);
  };
  format.plan_file = [](const NewArray& array) { return hdf5::plan_single(array, kDialect); };
  // NOLINTNEXTLINE(performance-unnecessary-value-param): Format sets the signature.
  format.plan_output = [](const Files& files, std::vector<NewArray> arrays, bool overwrite) {
    return hdf5::plan_container(files, arrays, overwrite, kDialect);
  };
  format.publisher = &hdf5::kPublisher;
  return format;
}

}  // namespace

// The predecessors' magics are here so that such a file is told what it is.

Format hdf5_format() {
  return completed<Dialect::hdf5>({.name = "hdf5",
                                   .title = "HDF5",
                                   .extensions = {".h5", ".hdf5", ".hdf", ".nxs"},
                                   .magics = {hdf5::kSignature, hdf5::kHdf4Magic}});
}

Format netcdf_format() {
  return completed<Dialect::netcdf>(
      {.name = "netcdf",
       .title = "NetCDF",
       .extensions = {".nc", ".nc4"},
       .magics = Format::Words(hdf5::kClassicMagics.begin(), hdf5::kClassicMagics.end())});
}

}  // namespace headrace

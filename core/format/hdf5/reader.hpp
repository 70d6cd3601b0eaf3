#pragma once

#include <string>
#include <vector>

#include "core/format/format.hpp"
#include "core/format/hdf5/attributes.hpp"

namespace headrace::hdf5 {

/// `assumed` comes from the file's name. A file may still say that it is NetCDF.
Input open_dataset(const Files& files, const InputSpec& spec, Dialect assumed);
std::vector<std::string> list_arrays(const Files& files, const InputSpec& spec, Dialect assumed);
Listing describe_datasets(const Files& files, const InputSpec& spec, Dialect assumed);

}  // namespace headrace::hdf5

#pragma once

#include "core/format/format.hpp"

namespace headrace::zarr {

Input open_array(const Files& files, const InputSpec& spec);
std::optional<std::vector<std::string>> list_arrays(const Files& files, const InputSpec& spec);

}  // namespace headrace::zarr

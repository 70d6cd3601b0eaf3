#pragma once

#include "core/format/format.hpp"

namespace headrace::zarr {

std::unique_ptr<Output> plan_arrays(const Files& files, std::vector<NewArray> arrays,
                                    bool overwrite);
void discard_array(const Files& files, const OutputSpec& spec, const std::string& work_id);

}  // namespace headrace::zarr

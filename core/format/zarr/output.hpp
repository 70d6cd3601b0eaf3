#pragma once

#include "core/format/format.hpp"

namespace headrace::zarr {

std::unique_ptr<Output> plan_arrays(const Files& files, std::vector<NewArray> arrays,
                                    bool overwrite);

extern const Publisher kPublisher;

}  // namespace headrace::zarr

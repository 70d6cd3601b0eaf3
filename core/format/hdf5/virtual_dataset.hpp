#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/format/hdf5/dataset.hpp"

namespace headrace::hdf5 {

/// Finds and checks every source, so that libhdf5 opens none, and they are decoded side by side.
OpenArray open_virtual(const Dataset& dataset, const std::shared_ptr<Reading>& reading,
                       std::vector<std::string>& warnings);

}  // namespace headrace::hdf5

#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "core/device/device.hpp"

namespace headrace {

/// The launches of another kernel that do the work of one.
using Relaunch = std::function<std::vector<Launch>(const Launch&)>;

/// A kernel that has `inner` do its work, on the same back end.
std::unique_ptr<Kernel> relaunched(Device& device, std::unique_ptr<Kernel> inner,
                                   Relaunch launches);

}  // namespace headrace

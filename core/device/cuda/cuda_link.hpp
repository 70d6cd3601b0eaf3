#pragma once

#include <memory>

#include "core/device/link.hpp"

namespace headrace {

std::unique_ptr<Link> open_cuda_link(const Device& gpu);

}  // namespace headrace

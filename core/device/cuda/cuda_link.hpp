#pragma once

#include <memory>
#include <string>

#include "core/device/link.hpp"

namespace headrace {

std::unique_ptr<Link> open_cuda_link(const Device& gpu);

/// As sysfs spells it, such as "0000:3b:00.0".
std::string pci_address_of(const Device& gpu);

}  // namespace headrace

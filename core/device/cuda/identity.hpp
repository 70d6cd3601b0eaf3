#pragma once

#include <string>

#include "core/device/device.hpp"

namespace headrace {

struct CudaIdentity {
  std::string pci_address;  // as Linux spells it
  Index memory_bytes = 0;
  int driver = 0;  // the latest CUDA that it supports: 12040 for 12.4
};

int ordinal_of(const DeviceTraits& gpu);
CudaIdentity identify_cuda_device(const DeviceTraits& gpu);

}  // namespace headrace

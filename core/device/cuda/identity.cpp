#include "core/device/cuda/identity.hpp"

#include "core/device/cuda/check.hpp"

namespace headrace {

int ordinal_of(const DeviceTraits& gpu) {
  return std::stoi(gpu.name.substr(gpu.name.find(':') + 1));
}

CudaIdentity identify_cuda_device(const DeviceTraits& gpu) {
  cudaDeviceProp device{};
  check_cuda(cudaGetDeviceProperties(&device, ordinal_of(gpu)), "to describe the device");
  CudaIdentity identity{.pci_address = fmt::format("{:04x}:{:02x}:{:02x}.0", device.pciDomainID,
                                                   device.pciBusID, device.pciDeviceID),
                        .memory_bytes = static_cast<Index>(device.totalGlobalMem)};
  check_cuda(cudaDriverGetVersion(&identity.driver), "to name its version");
  return identity;
}

}  // namespace headrace

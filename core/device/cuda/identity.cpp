#include "core/device/cuda/identity.hpp"

#include "core/device/cuda/check.hpp"

namespace headrace {

CudaIdentity identify_cuda_device(int ordinal) {
  cudaDeviceProp device{};
  check_cuda(cudaGetDeviceProperties(&device, ordinal), "to describe the device");
  CudaIdentity identity{.pci_address = fmt::format("{:04x}:{:02x}:{:02x}.0", device.pciDomainID,
                                                   device.pciBusID, device.pciDeviceID),
                        .memory_bytes = static_cast<Index>(device.totalGlobalMem)};
  check_cuda(cudaDriverGetVersion(&identity.driver), "to name its version");
  return identity;
}

}  // namespace headrace

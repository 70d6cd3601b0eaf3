#include "core/device/locality.hpp"

#include <algorithm>
#include <fstream>
#include <sstream>
#include <string>

#include "core/device/cuda/identity.hpp"

namespace headrace {
namespace {

/// Empty where the system does not say.
std::string cores_beside([[maybe_unused]] Device& device) {
  std::string list;
  if constexpr (kCudaBuilt) {
    if (device.cuda() != nullptr) {
      const std::string address = identify_cuda_device(device.traits()).pci_address;
      std::ifstream("/sys/bus/pci/devices/" + address + "/local_cpulist") >> list;
    }
  }
  return list;
}

}  // namespace

std::optional<cpu_set_t> near_cores(const cpu_set_t& allowed, std::string_view list) {
  constexpr int kEnough = 16;  // to feed the link
  cpu_set_t near{};
  std::istringstream text{std::string(list)};
  for (int first = 0; text >> first; text.ignore()) {
    int last = first;
    if (text.peek() == '-') text.ignore() >> last;
    for (int core = first; core <= std::min(last, CPU_SETSIZE - 1); ++core) CPU_SET(core, &near);
  }
  CPU_AND(&near, &near, &allowed);
  const int count = CPU_COUNT(&near);
  if (count < kEnough && 2 * count < CPU_COUNT(&allowed)) return std::nullopt;
  return near;
}

NearDevice::NearDevice(Device& device) {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  const std::optional<cpu_set_t> near = near_cores(allowed, cores_beside(device));
  if (near && sched_setaffinity(0, sizeof *near, &*near) == 0) before_ = allowed;
}

NearDevice::~NearDevice() {
  if (before_) sched_setaffinity(0, sizeof *before_, &*before_);
}

}  // namespace headrace

#pragma once

#include <sched.h>

#include <optional>
#include <string_view>

#include "core/device/device.hpp"

namespace headrace {

/// Those of the `allowed` cores that are in a list such as "0-15,32-47", unless they are so few
/// that threads would lose more by crowding than they gain by being near.
std::optional<cpu_set_t> near_cores(const cpu_set_t& allowed, std::string_view list);

/// Holds the calling thread to the NUMA node of a GPU while this lives. Threads that it starts
/// meanwhile stay there, and memory that it pins comes from there.
class NearDevice {
 public:
  explicit NearDevice(Device& device);
  NearDevice(const NearDevice&) = delete;
  NearDevice& operator=(const NearDevice&) = delete;
  ~NearDevice();

 private:
  std::optional<cpu_set_t> before_;
};

}  // namespace headrace

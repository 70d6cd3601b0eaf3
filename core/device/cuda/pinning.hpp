#pragma once

#include <cuda_runtime_api.h>

#include <concepts>

#include "core/device/link.hpp"

namespace headrace {

/// Pins pages that are someone else's, until the result is destroyed. `require` gets the status of
/// each call, and throws at a failure.
Memory pin_pages(int ordinal, Bytes pages, unsigned flags,
                 const std::invocable<cudaError_t> auto& require) {
  require(cudaSetDevice(ordinal));
  require(cudaHostRegister(pages.data(), pages.size(), flags));
  return {pages.data(), [ordinal](std::byte* data) {
            cudaSetDevice(ordinal);
            cudaHostUnregister(data);
          }};
}

}  // namespace headrace

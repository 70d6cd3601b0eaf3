#pragma once

#include <cublasLt.h>
#include <cuda_runtime_api.h>

#include <string_view>

#include "core/base/error.hpp"
#include "core/device/cuda/libraries.hpp"

namespace headrace {

/// Any failure counts as the device's, since many leave the context unusable for good.
inline void check_cuda(cudaError_t status, std::string_view doing) {
  if (status == cudaSuccess) return;
  throw Error(ErrorKind::device, "CUDA failed {}: {} ({})", doing, cudaGetErrorString(status),
              cudaGetErrorName(status));
}

inline void check_cuda(cublasStatus_t status, std::string_view doing) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw Error(ErrorKind::device, "cuBLAS failed {}: {}", doing,
              HEADRACE_SYMBOL(cublas_lt(), cublasLtGetStatusString)(status));
}

}  // namespace headrace

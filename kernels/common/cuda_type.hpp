#pragma once

#include "core/array/dtype.hpp"
#include "core/device/cuda/check.hpp"

namespace headrace {

/// An inexact dtype, as CUDA's libraries name it.
inline cudaDataType cuda_type(DType dtype) {
  switch (dtype) {
    case DType::float16:
      return CUDA_R_16F;
    case DType::bfloat16:
      return CUDA_R_16BF;
    case DType::float32:
      return CUDA_R_32F;
    case DType::float64:
      return CUDA_R_64F;
    case DType::complex64:
      return CUDA_C_32F;
    default:
      return CUDA_C_64F;
  }
}

}  // namespace headrace

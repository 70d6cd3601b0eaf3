#pragma once

#include <memory>

#include "core/device/cuda/cuda_device.hpp"
#include "kernels/matmul/gemm.hpp"

namespace headrace {

std::unique_ptr<Kernel> cpu_product(const ProductForm& form);

std::unique_ptr<Kernel> cuda_product(CudaDevice& device, const ProductForm& form,
                                     const Gemm& largest);
Index cuda_product_scratch(const ProductForm& form, const Gemm& largest);

/// For a batch whose matrices always arrive whole, and are not of 16-bit floats.
std::unique_ptr<Kernel> cuda_small_product(CudaDevice& device, const ProductForm& form,
                                           const Gemm& largest);

}  // namespace headrace

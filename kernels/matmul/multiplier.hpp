#pragma once

#include <memory>
#include <span>

#include "core/device/cuda/cuda_device.hpp"
#include "kernels/matmul/gemm.hpp"

namespace headrace {

/// One way to multiply on a GPU.
class Multiplier {
 public:
  /// A batch is a dimension of a grid, which ends at 65,535.
  static constexpr Index kMostMatrices = 1 << 15;

  virtual ~Multiplier() = default;

  /// Loads whatever a product like this one needs. Left to a launch, that would stall every job.
  virtual void prepare(const Gemm& /*gemm*/, Index /*work_bytes*/) const {}
  /// If anything is carried, `to` is of the sums' dtype.
  virtual void enqueue(const Gemm& gemm, std::span<std::byte> work, CudaStream& stream) const = 0;
};

/// cuBLAS, which manages with any amount of working memory.
std::unique_ptr<Multiplier> library_multiplier(CudaDevice& device, Precision precision);

/// For few results or a very short k, where cuBLAS falls far below the speed of memory.
std::unique_ptr<Multiplier> thin_multiplier(CudaDevice& device, const ProductForm& form);

/// float32 products on the tensor cores, from operands that are split into bfloat16 pieces.
std::unique_ptr<Multiplier> split_multiplier(CudaDevice& device);
Index split_work_bytes(const Gemm& largest);

}  // namespace headrace

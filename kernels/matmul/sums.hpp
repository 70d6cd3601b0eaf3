#pragma once

#include <memory>

#include "core/base/thread_pool.hpp"
#include "core/device/cuda/cuda_device.hpp"
#include "core/graph/operator.hpp"
#include "kernels/matmul/gemm.hpp"

namespace headrace {

/// The last step of a product that was made in `count` parts, each of `results` sums.
struct Addition {
  /// Into where `whole` would have put its sums.
  static Addition of(const Gemm& whole, const std::byte* parts, Index count) {
    return {parts, count, whole.results(), whole.carried, whole.to, whole.to_dtype};
  }

  const std::byte* parts = nullptr;
  Index count = 0;
  Index results = 0;
  const std::byte* carried = nullptr;
  std::byte* to = nullptr;
  DType to_dtype{};
};

void add_on_cpu(const Addition& addition, ThreadPool& pool);

class CudaAdder {
 public:
  CudaAdder(CudaDevice& device, const ProductForm& form);

  void enqueue(const Addition& addition, CudaStream& stream) const;

 private:
  DType dtype_;
  CudaFunction to_result_;
  CudaFunction to_state_;
};

/// The operator that adds the states of a product's segments.
std::shared_ptr<const Operator> product_merger(const Signature& product, const ProductForm& form);

}  // namespace headrace

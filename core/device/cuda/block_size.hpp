#pragma once

#include <optional>

#include "core/device/cuda/cuda_device.hpp"

namespace headrace {

/// A kernel whose blocks may have any power of two of threads, from a warp up to its launch bounds.
class ResizableKernel : public CudaKernel {
 public:
  /// Takes what is asked as far as the kernel can, or else the size that keeps most threads
  /// resident. It comes before any launch, on the thread that made the kernel.
  void size_blocks(std::optional<int> asked);

 protected:
  explicit ResizableKernel(CudaFunction function) : function_(std::move(function)) {}

  [[nodiscard]] const CudaFunction& function() const { return function_; }
  [[nodiscard]] Index block_threads() const { return threads_; }

 private:
  static constexpr int kUsualThreads = 256;

  CudaFunction function_;
  int threads_ = kUsualThreads;
};

}  // namespace headrace

#pragma once

#include <memory>

#include "core/device/cuda/cuda_device.hpp"
#include "kernels/fft/lines.cuh"
#include "kernels/fft/transform.hpp"

namespace headrace {

/// A transform at one precision.
struct FourierRecipe : FourierTransform {
  DType complex_dtype{};

  [[nodiscard]] DType input_dtype() const {
    return kind == Kind::from_real ? real_dtype(complex_dtype) : complex_dtype;
  }
  [[nodiscard]] DType result_dtype() const {
    return kind == Kind::to_real ? real_dtype(complex_dtype) : complex_dtype;
  }
  [[nodiscard]] FourierLines input_lines(const Launch& launch) const;
  [[nodiscard]] FourierLines result_lines(const Launch& launch) const;
};

/// Whether `length` has no prime factor above `largest`.
bool is_smooth(Index length, Index largest);

/// How a GPU's launch of up to `lines` uses its scratch. It transforms a group of lines at a time.
struct FourierScratch {
  FourierScratch(const FourierRecipe& recipe, Index lines);

  [[nodiscard]] Index bytes() const { return (2 * stage_bytes) + work_bytes; }

  Index group;
  Index stage_bytes;  // for the group's input, and again for its result
  Index work_bytes;   // for cuFFT
};

/// The least that the CPU needs. It includes room for its tables, which lie elsewhere.
Index cpu_fourier_scratch(Index length);

std::unique_ptr<Kernel> cpu_fourier(const FourierRecipe& recipe);
std::unique_ptr<Kernel> cuda_fourier(CudaDevice& device, const FourierRecipe& recipe, Index lines);

/// Its kernel "copy" takes a LineCopy.
KernelSource line_copy_source(DType from, DType to);

}  // namespace headrace

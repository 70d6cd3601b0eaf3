#pragma once

#include <memory>

#include "core/array/dtype.hpp"
#include "core/device/cuda/cuda_device.hpp"
#include "kernels/linalg/batch.cuh"

namespace headrace::linalg {

/// What a kernel is made for.
struct Problem {
  DType dtype{};
  int order = 0;
  Method method{};

  [[nodiscard]] bool is_small() const { return order <= kLargestSmallOrder; }
  [[nodiscard]] Index factor_elements() const { return Index{factor_rows(method, order)} * order; }

  [[nodiscard]] FactorBatch factor_batch(const Launch& launch) const {
    return {.matrices = launch.inputs[0].data,
            .factors = launch.result.data,
            .count = static_cast<int>(volume(shape_of(launch.result.box)) / factor_elements()),
            .order = order,
            .method = method};
  }

  [[nodiscard]] SolveBatch solve_batch(const Launch& launch) const {
    const Index count = volume(shape_of(launch.inputs[0].box)) / factor_elements();
    return {.factors = launch.inputs[0].data,
            .sides = launch.inputs[1].data,
            .solutions = launch.result.data,
            .count = static_cast<int>(count),
            .order = order,
            .columns = static_cast<int>(volume(shape_of(launch.result.box)) / (count * order)),
            .method = method};
  }
};

/// A `Family<T>` for the element type T of the problem.
template <template <class> class Family>
std::unique_ptr<Kernel> typed_kernel(const Problem& problem) {
  if (problem.dtype == DType::float32) return std::make_unique<Family<float>>(problem);
  if (problem.dtype == DType::float64) return std::make_unique<Family<double>>(problem);
  if (problem.dtype == DType::complex64) return std::make_unique<Family<Complex<float>>>(problem);
  return std::make_unique<Family<Complex<double>>>(problem);
}

std::unique_ptr<Kernel> small_factor_on_cpu(const Problem& problem);
std::unique_ptr<Kernel> large_factor_on_cpu(const Problem& problem);
std::unique_ptr<Kernel> substitution_on_cpu(const Problem& problem);

std::unique_ptr<Kernel> small_factor_on_gpu(CudaDevice& device, const Problem& problem);
std::unique_ptr<Kernel> small_substitution_on_gpu(CudaDevice& device, const Problem& problem,
                                                  Index most_columns);
std::unique_ptr<Kernel> large_factor_on_gpu(CudaDevice& device, const Problem& problem);
std::unique_ptr<Kernel> large_substitution_on_gpu(CudaDevice& device, const Problem& problem);

}  // namespace headrace::linalg

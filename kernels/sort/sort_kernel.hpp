#pragma once

#include <memory>
#include <vector>

#include "core/device/cuda/cuda_device.hpp"
#include "kernels/sort/lines.hpp"
#include "kernels/sort/network_shape.cuh"
#include "kernels/sort/radix_pass.cuh"

namespace headrace {

/// A sort of real numbers, as the kernels of both back ends need it.
struct SortRecipe {
  DType dtype{};
  LineAxes axes;
  Index length = 0;
  bool gives_positions = false;

  [[nodiscard]] KeyCode code() const;
  [[nodiscard]] NetworkShape network() const {
    return NetworkShape::of(size_of(dtype), gives_positions);
  }
  /// Too long to sort on chip. Such lines lie along the last axes, and go through scratch.
  [[nodiscard]] bool is_long() const { return length > network().items(); }
  [[nodiscard]] Index batches() const { return ceil_div(length, radix_batch(size_of(dtype))); }
  [[nodiscard]] double operations() const;

  [[nodiscard]] Index scratch_bytes(Index lines) const {
    return is_long() ? radix_bytes(lines) : 0;
  }
  /// The working memory of `radix_passes`.
  [[nodiscard]] Index radix_bytes(Index lines) const;
  /// Those that sort dense lines, in about `parts_wanted` parts in all.
  [[nodiscard]] std::vector<RadixPass> radix_passes(const void* values, void* result,
                                                    std::byte* scratch, Index lines,
                                                    Index parts_wanted) const;
};

std::unique_ptr<Kernel> cpu_sort(const SortRecipe& recipe);
std::unique_ptr<Kernel> cuda_sort(CudaDevice& device, const SortRecipe& recipe);

}  // namespace headrace

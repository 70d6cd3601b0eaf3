#pragma once

#include <memory>
#include <vector>

#include "core/device/kernel.hpp"
#include "core/graph/graph.hpp"
#include "kernels/filter/brick.cuh"

namespace headrace {
class CudaDevice;
}

namespace headrace::linear {

/// Along `axis`, the result at i is made of the `size` elements from i - before on.
struct Window {
  Axis axis = 0;
  Index size = 1;
  Index before = 0;
  Border border = Border::reflect;
  double divisor = 1;  // of a box's sum
};

/// Weighted sums of windows. Each is summed afresh and in one order, so neither a NaN nor a
/// rounding error travels past it, and the tiling cannot show in the result.
struct Stencil {
  Weighting weighting{};
  /// At least one. Passes apply in this order; a dense window's axes ascend.
  std::vector<Window> windows;
  double outside = 0;  // past a constant border; 0 if there are several passes

  Shape shape;
  DType input{};
  DType held{};  // float32 or float64: the input is converted to it, and each pass rounds to it
  DType sum{};   // that of the weights too
  DType result{};

  [[nodiscard]] Signature signature(const std::string& name) const;
};

/// `weights` holds those of each pass in turn, or a dense window's in C order. A box has none. An
/// integer result rounds to nearest and saturates.
const Node* apply_stencil(Graph& graph, const std::string& name, const Stencil& stencil,
                          const Node* input, const Node* weights);

std::unique_ptr<Kernel> cpu_stencil(const Stencil& stencil, const Shape& largest_result);
std::unique_ptr<Kernel> gpu_stencil(CudaDevice& device, const Stencil& stencil,
                                    const Shape& largest_result);

}  // namespace headrace::linear

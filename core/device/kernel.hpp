#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/array/box.hpp"

namespace headrace {

/// A box of an array in device memory. `data` is its first element; strides may be 0 or negative.
struct TileView {
  std::byte* data = nullptr;
  Box box;
  Strides strides;
};

/// One step's work for one kernel. Results and states are dense, in C order, at multiples of 256
/// bytes.
struct Launch {
  std::vector<TileView> inputs;  // the operator's, or the operands of the chain that it fuses
  Box domain;                    // the box of its first input, or of the chain
  TileView result;

  // A fold starts from its state unless this tile is the first, and ends in it unless the last.
  std::byte* state = nullptr;
  bool first = true;
  bool last = true;

  std::span<std::byte> scratch;
  const char** fault = nullptr;  // takes the reason of a Requirement that does not hold
};

/// An operator made ready for one device, whose streams launch it: a CpuKernel or a CudaKernel.
/// It holds no state between launches.
class Kernel {
 public:
  virtual ~Kernel() = default;
};

}  // namespace headrace

#pragma once

#include <memory>

#include "core/device/cuda/compiler.hpp"
#include "core/device/device.hpp"
#include "core/graph/program.hpp"

namespace headrace {

/// The kernel that writes a chain's values to a tile.
std::unique_ptr<Kernel> make_chain_kernel(Device& device, const Program& program);

/// The chain of one operand and nothing else. Its result may have any strides.
std::unique_ptr<Kernel> make_copy_kernel(Device& device, DType dtype);

/// A chain's CUDA source, which tests compile without a GPU.
KernelSource chain_kernel_source(const Program& program);

}  // namespace headrace

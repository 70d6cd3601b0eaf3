#pragma once

#include <cuda_runtime_api.h>

#include "core/array/box_copy.hpp"

namespace headrace {

/// Has a copy engine move a box, in as few calls as its limit of three dimensions allows.
void enqueue_box_copy(cudaStream_t stream, std::byte* to, const std::byte* from,
                      const BoxCopy& shape);

}  // namespace headrace

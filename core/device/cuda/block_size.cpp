#include "core/device/cuda/block_size.hpp"

#include <algorithm>
#include <bit>

#include "core/device/cuda/check.hpp"

namespace headrace {

void ResizableKernel::size_blocks(std::optional<int> asked) {
  if (asked) {
    cudaFuncAttributes attributes{};
    check_cuda(cudaFuncGetAttributes(&attributes, function_.get()), "to describe a kernel");
    threads_ =
        static_cast<int>(std::bit_floor<unsigned>(std::min(*asked, attributes.maxThreadsPerBlock)));
    return;
  }
  // Larger blocks never keep more threads resident than their halves do.
  int most_resident = 0;
  for (const int threads : {kUsualThreads, kUsualThreads / 2}) {
    int blocks = 0;
    check_cuda(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, function_.get(), threads, 0),
               "to find a kernel's occupancy");
    if (blocks * threads <= most_resident) continue;
    most_resident = blocks * threads;
    threads_ = threads;
  }
}

}  // namespace headrace

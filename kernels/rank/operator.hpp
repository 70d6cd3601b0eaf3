#pragma once

#include <memory>

#include "core/graph/operator.hpp"
#include "kernels/rank/recipe.hpp"

namespace headrace {
class CudaDevice;
}

namespace headrace::ranking {

std::shared_ptr<const Operator> make_operator(Recipe recipe);

std::unique_ptr<Kernel> make_cpu_kernel(const Recipe& recipe);
std::unique_ptr<Kernel> make_gpu_kernel(CudaDevice& device, const Recipe& recipe);

}  // namespace headrace::ranking

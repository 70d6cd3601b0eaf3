#pragma once

#include <memory>

#include "core/graph/graph.hpp"
#include "kernels/knn/rounds.hpp"

namespace headrace {
class CudaDevice;
}

namespace headrace::knn {

inline constexpr Index kLargestK = 1024;

/// Each query's k Neighbours, as int64 [query, k, 2]. Both matrices have one dtype, which is int8,
/// uint8 or floating, and neither is empty.
const Node* search(Graph& graph, const Node* base, const Node* queries, Metric metric, Index k);

std::unique_ptr<Kernel> cpu_search(const Recipe& recipe, const Rounds& rounds);
std::unique_ptr<Kernel> cpu_merge();
std::unique_ptr<Kernel> cuda_search(CudaDevice& device, const Recipe& recipe, const Rounds& rounds);
std::unique_ptr<Kernel> cuda_merge(CudaDevice& device);

}  // namespace headrace::knn

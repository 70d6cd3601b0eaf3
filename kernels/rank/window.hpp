#pragma once

#include <cstdint>
#include <vector>

#include "core/graph/graph.hpp"
#include "kernels/filter/border.cuh"
#include "kernels/rank/runs.cuh"

namespace headrace::ranking {

/// Of result i, the window holds indices i - before to i - before + size - 1.
struct WindowAxis {
  Index size = 1;
  Index before = 0;
  Border border = Border::reflect;

  [[nodiscard]] Index after() const { return size - before - 1; }
};

/// Its arrays have the shape of its sizes.
struct Window {
  std::vector<WindowAxis> axes;     // one for each of the input's
  double outside = 0;               // past a constant border; it is cast to the input's dtype
  const Node* footprint = nullptr;  // bool; null for the whole box
  const Node* heights = nullptr;    // float64, as the input must then be; or null
};

enum class Extreme : std::uint8_t { least, greatest };

/// The least or greatest element of each window of a real array, less or plus its height.
const Node* extreme_filter(Graph& graph, const Node* input, const Window& window, Extreme extreme);

/// The element of a rank in each window of a real array.
const Node* rank_filter(Graph& graph, const Node* input, const Window& window, Rank rank);

}  // namespace headrace::ranking

#include "kernels/filter/geometry.hpp"

#include <algorithm>
#include <utility>

#include "kernels/filter/far_edge.hpp"

namespace headrace::linear {

Geometry::Geometry(Stencil stencil) : stencil_(std::move(stencil)) {
  const auto has_window = [&](Axis axis) {
    return std::ranges::count(stencil_.windows, axis, &Window::axis) != 0;
  };
  for (Axis axis = 0; axis < stencil_.shape.size(); ++axis) {
    if (axis == 0 || has_window(axis) || has_window(axis - 1)) window_.push_back(1);
    merged_axes_.push_back(window_.size() - 1);
  }
  for (const Window& window : stencil_.windows) {
    window_[merged_axes_[window.axis]] = window.size;
    passes_.push_back(merged_axes_[window.axis]);
  }
  if (stencil_.weighting == Weighting::dense) passes_ = {passes_.back()};
  piece_ = window_;
  if (passes_.size() == 1) choose_piece();
}

/// Halves the outermost axis that it can, so a piece is a range of the weights, until a brick of
/// some size has room around it.
void Geometry::choose_piece() {
  constexpr Index kMostWeights = 1024;
  constexpr Index kMostBytes = 24 * kKiB;
  const Axis along = passes_[0];
  const Index inner = along + 1 < rank() ? std::min<Index>(merged(stencil_.shape).back(), 8) : 1;
  const auto bytes = [&] {
    Index elements = (piece_[along] + 63) * inner;
    for (Axis axis = 0; axis < along; ++axis) elements *= piece_[axis] > 1 ? piece_[axis] + 3 : 1;
    return elements * size_of(stencil_.held);
  };
  while (volume(piece_) > kMostWeights || bytes() > kMostBytes) {
    Index& size = *std::ranges::find_if(piece_, [](Index each) { return each > 1; });
    size = ceil_div(size, 2);
  }
}

Index Geometry::weights_of(const Shape& window) const {
  if (stencil_.weighting == Weighting::dense) return volume(window);
  Index weights = 0;
  for (const Axis axis : passes_) weights += window[axis];
  return weights;
}

Index Geometry::weights_per_span() const {
  if (piece_ == window_) return weights();
  const auto divided = std::mismatch(window_.rbegin(), window_.rend(), piece_.rbegin()).first;
  return volume(Shape(window_.rbegin(), divided + 1));
}

Shape Geometry::merged(const Shape& shape) const {
  Shape counts(rank(), 1);
  for (Axis axis = 0; axis < shape.size(); ++axis) counts[merged_axes_[axis]] *= shape[axis];
  return counts;
}

std::vector<TileAxis> Geometry::tile_axes(const Launch& launch) const {
  const Box& input = launch.inputs[0].box;
  const Shape counts = merged(shape_of(launch.result.box));
  const Strides input_strides = c_strides(merged(shape_of(input)));
  const Strides result_strides = c_strides(counts);
  std::vector<TileAxis> axes;
  axes.reserve(rank());
  for (Axis axis = 0; axis < rank(); ++axis) {
    axes.push_back({.count = static_cast<int>(counts[axis]),
                    .size = static_cast<int>(window_[axis]),
                    .input_stride = static_cast<int>(input_strides[axis]),
                    .result_stride = static_cast<int>(result_strides[axis])});
  }
  for (const Window& window : stencil_.windows) {
    if (window.size == 1) continue;
    TileAxis& along = axes[merged_axes_[window.axis]];
    along.first = launch.result.box[window.axis].start - window.before;
    along.input_start = input[window.axis].start;
    const Index halo = std::max(window.before, window.size - window.before - 1);
    along.extent = extent_seen(stencil_.shape[window.axis], input[window.axis],
                               launch.result.box[window.axis], halo);
    along.border = window.border;
  }
  return axes;
}

std::vector<Shape> Geometry::layers(const Shape& brick) const {
  Shape layer = brick;
  for (Axis axis = 0; axis < rank(); ++axis) layer[axis] += piece_[axis] - 1;
  std::vector<Shape> layers{layer};
  for (const Axis axis : passes_) {
    layer[axis] = brick[axis];
    layers.push_back(layer);
  }
  layers.back() = brick;
  return layers;
}

}  // namespace headrace::linear

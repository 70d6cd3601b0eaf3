#pragma once

#include <vector>

#include "kernels/filter/stencil.hpp"

namespace headrace::linear {

/// A stencil as its kernels see it: neighbouring axes that have no window are one axis.
class Geometry {
 public:
  explicit Geometry(Stencil stencil);

  [[nodiscard]] const Stencil& stencil() const { return stencil_; }
  [[nodiscard]] std::size_t rank() const { return window_.size(); }
  /// The axis along which each pass slides. For a dense window, that is its last.
  [[nodiscard]] const std::vector<Axis>& passes() const { return passes_; }
  [[nodiscard]] const Shape& window() const { return window_; }
  /// The part of the window that is applied at a time. It never depends on the tiles.
  [[nodiscard]] const Shape& piece() const { return piece_; }

  [[nodiscard]] Index weights() const { return weights_of(window_); }
  [[nodiscard]] Index weights_per_piece() const { return weights_of(piece_); }
  /// No piece crosses a multiple of this many weights.
  [[nodiscard]] Index weights_per_span() const;

  [[nodiscard]] Shape merged(const Shape& shape) const;
  [[nodiscard]] std::vector<TileAxis> tile_axes(const Launch& launch) const;
  /// The shapes that a brick of results has before the first pass, and after each.
  [[nodiscard]] std::vector<Shape> layers(const Shape& brick) const;

 private:
  [[nodiscard]] Index weights_of(const Shape& window) const;
  void choose_piece();

  Stencil stencil_;
  std::vector<Axis> merged_axes_;  // by the array's axis
  Shape window_;
  Shape piece_;
  std::vector<Axis> passes_;
};

}  // namespace headrace::linear

#pragma once

#include <cstddef>
#include <vector>

#include "kernels/filter/stencil.hpp"

namespace headrace::linear {

/// A part of a tile, of which the CPU holds a dense copy in the working type.
struct Patch {
  Shape corner;
  Shape shape;
};

/// Calls `action` with the offset, by `strides`, of each position of the axes before `end`.
template <class Action>
void for_each_row(const Shape& shape, Axis end, const Strides& strides, const Action& action,
                  Axis axis = 0, Index offset = 0) {
  if (axis == end) return action(offset);
  for (Index i = 0; i < shape[axis]; ++i, offset += strides[axis]) {
    if (axis + 1 == end) {
      action(offset);
    } else {
      for_each_row(shape, end, strides, action, axis + 1, offset);
    }
  }
}

/// Copies between a launch's tiles and patches.
template <Real Held>
class PatchCopier {
 public:
  explicit PatchCopier(const Stencil& stencil);

  /// With the borders.
  void gather(const std::byte* input, const std::vector<TileAxis>& axes, const Patch& patch,
              Held* to) const;
  /// May round the values in place.
  void scatter(Held* values, const std::vector<TileAxis>& axes, const Patch& patch,
               std::byte* result) const;

 private:
  DType input_;
  Held outside_;
  DType result_;
  ScalarFunction::Loop load_;  // null where nothing changes
  ScalarFunction::Loop store_;
};

}  // namespace headrace::linear

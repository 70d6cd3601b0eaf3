#pragma once

#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "core/array/box.hpp"

namespace headrace::hdf5 {

/// Along one axis, the first `length` indices of blocks that are `stride` apart.
struct Pattern {
  Index start = 0;
  Index length = 0;
  Index stride = 1;
  Index block = 1;

  [[nodiscard]] bool is_dense() const { return stride == block || length <= block; }
  [[nodiscard]] Index at(Index rank) const {
    return start + (rank / block * stride) + (rank % block);
  }
  [[nodiscard]] Index end() const { return length == 0 ? 0 : at(length - 1) + 1; }
  /// How many indices below this one it would have, if it had no end.
  [[nodiscard]] Index count_below(Index index) const;
  [[nodiscard]] std::optional<Index> rank_of(Index index) const;
};

/// The elements whose every index is in its axis's pattern, in C order.
using Selection = std::vector<Pattern>;

Shape shape_of_selection(const Selection& selection);

/// Pairs the elements of a virtual dataset with as many of a source, whatever their two shapes.
class Mapping {
 public:
  /// A box of the source, and where its elements go: an offset and strides, in elements.
  using Transfer = std::function<void(const Box& box, Index offset, const Strides& strides)>;

  Mapping(Selection target, Selection source);

  [[nodiscard]] bool may_touch(const Box& box) const;
  [[nodiscard]] bool surely_covers(const Box& box) const;
  /// For what it has of a box of the virtual dataset that lies in memory with these strides.
  void for_each_transfer(const Box& box, const Strides& strides, const Transfer& transfer) const;
  /// The source's chunks as the virtual dataset sees them, at most.
  [[nodiscard]] Shape seen_chunks(const Shape& source_chunks) const;

 private:
  class Walk;

  Selection target_;
  Selection source_;
  /// Axes of the target and the source that advance together, outermost first. Only the first pair
  /// may differ in length, and then carries into the loose axes.
  std::vector<std::pair<Axis, Axis>> pairs_;
  std::vector<Axis> loose_in_target_;
  std::vector<Axis> loose_in_source_;
};

}  // namespace headrace::hdf5

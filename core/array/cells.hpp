#pragma once

#include <vector>

#include "core/array/box.hpp"

namespace headrace {

/// A part of a box, and where in the box it starts.
struct BoxPart {
  Box box;
  std::vector<Index> corner;

  /// How many elements from the box's first to the part's, where the box has these strides.
  [[nodiscard]] Index offset(const Strides& strides) const;
};

/// A box cut along the edges of chunks, into nearly equal cells of at most `most` chunks. Inner
/// axes go whole, one is divided, and those outside it go a chunk at a time. Without `chunks`,
/// each element is one, and every cell is a run of the dense box.
class Cells {
 public:
  Cells(Box box, const Shape& chunks, AxisOrder order, Index most);

  [[nodiscard]] Index count() const { return count_; }
  [[nodiscard]] BoxPart operator[](Index number) const;

 private:
  /// Cell i along an axis holds the indices from origin + i × length.
  struct Cuts {
    Index origin = 0;
    Index length = 1;
    Index count = 1;
  };

  Box box_;
  AxisOrder order_;
  std::vector<Cuts> cuts_;
  Index count_ = 1;
};

}  // namespace headrace

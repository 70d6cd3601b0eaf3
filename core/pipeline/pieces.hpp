#pragma once

#include "core/array/array.hpp"
#include "core/pipeline/schedule.hpp"

namespace headrace {

/// A part of a transfer that is contiguous on the device, and fits one staging buffer.
struct Piece {
  Box box;
  Strides strides;
  const Region* region = nullptr;
  std::byte* on_device = nullptr;
  Index bytes = 0;

  void read(const Array& array, std::byte* to) const;
  void write(Array& array, const std::byte* from) const;
};

/// Cuts a transfer into pieces of nearly equal size.
class Pieces {
 public:
  Pieces(const Transfer& transfer, Index most_bytes);

  [[nodiscard]] Index count() const { return count_; }
  [[nodiscard]] Piece operator[](Index number) const;

 private:
  const Transfer* transfer_;
  Strides strides_;
  Shape extents_;  // of a piece, by axis
  Index count_ = 1;
};

}  // namespace headrace

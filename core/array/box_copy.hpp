#pragma once

#include <bit>
#include <cstddef>
#include <vector>

#include "core/array/box.hpp"
#include "core/array/dtype.hpp"

namespace headrace {

/// Copies a row, and takes the arguments of `strided_copy`.
using RowCopy = void (*)(std::byte*, Index, const std::byte*, Index, Index, Index);

/// Between memory and storage in `byte_order`, either way. `plain` serves where no byte changes.
RowCopy converting_copy(DType dtype, std::endian byte_order, RowCopy plain);

/// The shape of a copy between two boxes, with axes that continue one another merged.
class BoxCopy {
 public:
  /// Strides count elements.
  struct Stretch {
    Index count = 1;
    Index to = 1;
    Index from = 1;
  };

  BoxCopy(const Shape& shape, const Strides& to, const Strides& from, Index element_bytes);

  /// At least one, from the outermost in the destination.
  [[nodiscard]] const std::vector<Stretch>& stretches() const { return stretches_; }
  [[nodiscard]] Index element_bytes() const { return element_bytes_; }

  void operator()(std::byte* to, const std::byte* from, RowCopy copy_row) const {
    copy(0, to, from, copy_row);
  }

 private:
  void copy(std::size_t level, std::byte* to, const std::byte* from, RowCopy copy_row) const;

  std::vector<Stretch> stretches_;
  Index element_bytes_;
};

}  // namespace headrace

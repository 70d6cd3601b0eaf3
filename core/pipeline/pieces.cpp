#include "core/pipeline/pieces.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>

namespace headrace {

void Piece::read(const Array& array, std::byte* to) const {
  for (const auto& [part, corner] : unwrapped(*region, box)) {
    const Index at = std::inner_product(corner.begin(), corner.end(), strides.begin(), Index{0});
    array.read(part, to + (at * size_of(array.layout().dtype)), strides);
  }
}

void Piece::write(Array& array, const std::byte* from) const {
  Box within = box;
  for (Axis axis = 0; axis < box.size(); ++axis) {
    within[axis].count = std::min(box[axis].count, array.layout().shape[axis] - box[axis].start);
    if (within[axis].count <= 0) return;
  }
  array.write(within, from, strides);
}

Pieces::Pieces(const Transfer& transfer, Index most_bytes)
    : transfer_(&transfer),
      strides_(dense_strides(shape_of(transfer.box), transfer.order)),
      extents_(transfer.box.size()) {
  // Inner axes go whole, one is divided, and those outside it go an index at a time.
  const Index room = most_bytes / size_of(transfer.stored->layout.dtype);
  for (Axis axis = 0; axis < extents_.size(); ++axis) {
    const Index extent = transfer.box[axis].count;
    const Index parts = ceil_div(extent, std::max<Index>(room / strides_[axis], 1));
    extents_[axis] = ceil_div(extent, parts);
    count_ *= ceil_div(extent, extents_[axis]);
  }
}

Piece Pieces::operator[](Index number) const {
  const Index size = size_of(transfer_->stored->layout.dtype);
  Piece piece{transfer_->box, strides_, transfer_->region, transfer_->data, size};
  for (const Axis axis : std::views::reverse(transfer_->order)) {
    Range& range = piece.box[axis];
    const Index parts = ceil_div(range.count, extents_[axis]);
    const Index first = number % parts * extents_[axis];
    number /= parts;
    range.start += first * range.step;
    range.count = std::min(extents_[axis], range.count - first);
    piece.on_device += first * strides_[axis] * size;
    piece.bytes *= range.count;
  }
  return piece;
}

}  // namespace headrace

#include "core/pipeline/block.hpp"

#include <algorithm>

#include "core/array/strided_copy.hpp"

namespace headrace {
namespace {

Index crate_bytes(const Layout& layout, Index buffer_bytes) {
  return layout.chunk_bytes() > buffer_bytes ? Workspace::room_for(layout.chunk_bytes()) : 0;
}

void cross(Stream& stream, std::byte* to, const std::byte* from, const BoxCopy& shape) {
  const BoxCopy::Stretch& outer = shape.stretches().front();
  if (outer.to == 1 && outer.from == 1) {
    stream.copy(to, from, outer.count * shape.element_bytes());
  } else {
    stream.copy_box(to, from, shape);
  }
}

}  // namespace

void Piece::upload(Stream& stream, const std::byte* buffer) const {
  cross(stream, on_device, buffer, {shape, device_strides, strides, element_bytes});
}

void Piece::download(Stream& stream, std::byte* buffer) const {
  cross(stream, buffer, on_device, {shape, strides, device_strides, element_bytes});
}

Block::Block(Setting setting)
    : transfer_(setting.transfer),
      region_(transfer_->region),
      array_(setting.array),
      part_(std::move(setting.part)),
      strides_(dense_strides(shape_of(part_.box), transfer_->order)),
      pieces_(part_.box, {}, transfer_->order,
              setting.buffer_bytes / size_of(array_->layout().dtype)),
      memory_(std::move(setting.memory)),
      workspace_(Bytes(memory_.get(), coding_bytes(array_->layout(), setting.buffer_bytes))) {
  if (pieces_.count() > 1 && crate_bytes(array_->layout(), setting.buffer_bytes) > 0) {
    crate_ = workspace_.take(array_->layout().chunk_bytes()).data();
  }
}

Piece Block::piece(Index number) const {
  const BoxPart cell = pieces_[number];
  const Index size = size_of(array_->layout().dtype);
  Strides in_tile = dense_strides(shape_of(transfer_->box), transfer_->order);
  std::byte* const place =
      transfer_->data + ((part_.offset(in_tile) + cell.offset(in_tile)) * size);
  return {place,  shape_of(cell.box),          std::move(in_tile), strides_, size,
          number, cell.offset(strides_) * size};
}

Arrival Block::read(const Piece& piece, std::byte* buffer) {
  if (crate_ != nullptr) {
    streaming_copy(buffer, crate_ + piece.in_block, piece.bytes());
  } else {
    read_box(pieces_[piece.number].box, buffer);
  }
  return {kStaged, buffer};
}

void Block::download(const Piece& piece, Stream& stream, std::byte* buffer) const {
  piece.download(stream, buffer);
}

void Block::write(const Piece& piece, const std::byte* buffer) {
  if (has_crate()) {
    streaming_copy(crate_ + piece.in_block, buffer, piece.bytes());
  } else {
    write_box(part_.box, buffer, strides_);
  }
}

void Block::read_box(const Box& box, std::byte* to) const {
  const Index size = size_of(array_->layout().dtype);
  for (const BoxPart& part : unwrapped(*region_, box)) {
    array_->read(part.box, to + (part.offset(strides_) * size), strides_, workspace_);
  }
}

void Block::write_box(Box box, const std::byte* from, const Strides& strides) const {
  for (Axis axis = 0; axis < box.size(); ++axis) {
    Range& range = box[axis];
    range.count = std::min(range.count, array_->layout().shape[axis] - range.start);
    if (range.count <= 0) return;
  }
  array_->write(box, from, strides, workspace_);
}

Index coding_bytes(const Layout& layout, Index buffer_bytes) {
  return crate_bytes(layout, buffer_bytes) + Workspace::room_for(layout.workspace_bytes);
}

}  // namespace headrace

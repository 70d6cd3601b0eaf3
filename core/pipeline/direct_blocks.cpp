#include "core/pipeline/direct_blocks.hpp"

namespace headrace {

std::optional<Index> offset_in_file(const Transfer& load, const Array& array, const Box& part) {
  const auto* plain = dynamic_cast<const PlainArray*>(&array);
  if (plain == nullptr) return std::nullopt;
  const std::vector<BoxPart> inside = unwrapped(*load.region, part);
  if (inside.size() != 1) return std::nullopt;
  return plain->offset_of(inside.front().box, dense_strides(shape_of(part), load.order));
}

void RegisteredBlock::fill_crate() {
  if (offset_) loan_ = dynamic_cast<const PlainArray&>(array()).lend(*offset_, bytes());
  if (!loan_) return;
  try {
    pinned_ = link_->pin(loan_->pages(), Link::Use::copies_read);
    cross_whole();
  } catch (const PathRefused& refusal) {
    refusal_ = refusal.what();
    loan_.reset();
  }
}

void RegisteredBlock::empty_crate() {
  pinned_.reset();
  loan_.reset();
}

Arrival RegisteredBlock::read(const Piece& piece, std::byte* buffer) {
  if (pinned_) return {kRegistered, loan_->data()};
  return {kStaged, Block::read(piece, buffer).source, refusal_};
}

Arrival MappedBlock::read(const Piece& piece, std::byte* /*buffer*/) {
  Block::read(piece, piece.on_device);
  return {kMapped};
}

void MappedBlock::write(const Piece& piece, const std::byte* /*buffer*/) {
  Block::write(piece, piece.on_device);
}

Arrival CuFileBlock::read(const Piece& piece, std::byte* buffer) {
  if (!offset_) return Block::read(piece, buffer);
  try {
    return {file_->read(*offset_, Bytes(piece.on_device, piece.bytes())) ? kCuFileDirect
                                                                         : kCuFileCompat};
  } catch (const PathRefused& refusal) {
    return {kStaged, Block::read(piece, buffer).source, refusal.what()};
  }
}

}  // namespace headrace

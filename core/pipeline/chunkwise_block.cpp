#include "core/pipeline/chunkwise_block.hpp"

#include <algorithm>

namespace headrace {

// The copy engine moves a chunk well if that takes one call, with long rows.
bool ChunkwiseBlock::suits(const Transfer& transfer, const Layout& layout, Index buffer_bytes) {
  constexpr Index kLongRow = 512;
  return transfer.turn.queue == kStores && layout.chunk_bytes() >= kMiB &&
         layout.chunk_bytes() <= buffer_bytes &&
         layout.chunks.back() * size_of(layout.dtype) >= kLongRow &&
         std::ranges::count_if(layout.chunks, [](Index extent) { return extent > 1; }) <= 3;
}

void ChunkwiseBlock::for_each_chunk(const Piece& whole, const auto& visit) const {
  const Cells chunks(box(), array().layout().chunks, order_, 1);
  Piece part = whole;
  for (Index number = 0; number < chunks.count(); ++number) {
    const BoxPart chunk = chunks[number];
    part.on_device = whole.on_device + (chunk.offset(whole.device_strides) * whole.element_bytes);
    part.shape = shape_of(chunk.box);
    part.strides = dense_strides(part.shape, order_);
    visit(chunk.box, part);
    part.in_block += part.bytes();
  }
}

void ChunkwiseBlock::download(const Piece& piece, Stream& stream, std::byte* buffer) const {
  for_each_chunk(piece, [&](const Box& /*chunk*/, const Piece& part) {
    part.download(stream, buffer + part.in_block);
  });
}

void ChunkwiseBlock::write(const Piece& piece, const std::byte* buffer) {
  for_each_chunk(piece, [&](const Box& chunk, const Piece& part) {
    write_box(chunk, buffer + part.in_block, part.strides);
  });
}

void ChunkwiseBlock::fetch_and_write(const Piece& piece, Stream& stream, std::byte* buffer,
                                     std::vector<TimedSpan>& turns) {
  for_each_chunk(piece, [&](const Box& chunk, const Piece& part) {
    const double asked = now();
    part.download(stream, buffer);
    stream.catch_up();
    const double arrived = now();
    turns.push_back({kD2H, asked, arrived, part.bytes()});
    write_box(chunk, buffer, part.strides);
    turns.push_back({kWrite, arrived, now(), part.bytes()});
  });
}

}  // namespace headrace

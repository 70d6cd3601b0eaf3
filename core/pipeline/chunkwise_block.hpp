#pragma once

#include "core/pipeline/block.hpp"
#include "core/pipeline/meter.hpp"

namespace headrace {

/// A store whose chunks lie one after another in its buffer, each as it is stored, which spares its
/// writer a copy. They share one operation, since issuing each alone would hold up the pipeline.
class ChunkwiseBlock final : public Block {
 public:
  static bool suits(const Transfer& transfer, const Layout& layout, Index buffer_bytes);

  using Block::Block;

  void download(const Piece& piece, Stream& stream, std::byte* buffer) const override;
  void write(const Piece& piece, const std::byte* buffer) override;
  /// Instead of those two. Each chunk is written as soon as it is here, and still in the cache.
  void fetch_and_write(const Piece& piece, Stream& stream, std::byte* buffer,
                       std::vector<TimedSpan>& turns);

 private:
  /// Gives `visit` the box of each chunk, and its part of the block's one piece.
  void for_each_chunk(const Piece& whole, const auto& visit) const;

  AxisOrder order_ = transfer().order;
};

}  // namespace headrace

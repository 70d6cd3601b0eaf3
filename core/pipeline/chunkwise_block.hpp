#pragma once

#include "core/pipeline/block.hpp"

namespace headrace {

/// A store whose chunks lie one after another in its buffer, each as it is stored, which spares its
/// writer a copy. They share one operation, since issuing each alone would hold up the pipeline.
class ChunkwiseBlock final : public Block {
 public:
  static bool suits(const Setting& setting);

  using Block::Block;

  void download(const Piece& piece, Stream& stream, std::byte* buffer) const override;
  void write(const Piece& piece, const std::byte* buffer) override;

 private:
  /// Gives `visit` the box of each chunk, and its part of the block's one piece.
  void for_each_chunk(const Piece& whole, const auto& visit) const;

  AxisOrder order_ = transfer().order;
};

}  // namespace headrace

#include "core/format/flat_array.hpp"

#include <algorithm>
#include <optional>
#include <ranges>
#include <span>

#include "core/array/box_copy.hpp"
#include "core/array/strided_copy.hpp"
#include "core/format/mapped_file.hpp"
#include "core/format/spread_file.hpp"

namespace headrace {
namespace {

/// Its `to` is the stride in the file, and its `from` that in memory, whichever way the data moves.
using Stretch = BoxCopy::Stretch;

BoxCopy rows_of(const Layout& layout, const Box& box, const Strides& in_memory) {
  Strides in_file = layout.strides;
  for (Axis axis = 0; axis < box.size(); ++axis) in_file[axis] *= box[axis].step;
  return {shape_of(box), in_file, in_memory, size_of(layout.dtype)};
}

/// Visits a box's rows in file order. It takes the largest blocks that have no page to skip, so
/// that a dense box is prepared at once and a sparse one touches only its own pages. Blocks are
/// announced in rounds, so that a disk works on many short ones at once.
template <class Move>
struct Traversal {
  static constexpr Index kSmallGap = 4 * kKiB;
  static constexpr std::size_t kBlocksInRound = 256;

  struct Block {
    Stretch outer;
    std::span<const Stretch> inner;
    Index byte = 0;
    Index hull = 0;
    Index element = 0;
  };

  MappedFile::Window& window;
  Index size;
  const Move& move;
  std::vector<Block> round;
  Index bytes_in_round = 0;

  void cover(const Stretch& outer, std::span<const Stretch> inner, Index byte, Index element) {
    Index hull = size;
    bool dense = true;
    const auto enclose = [&](const Stretch& stretch) {
      dense = dense && (stretch.count == 1 || (stretch.to * size) - hull <= kSmallGap);
      hull += (stretch.count - 1) * stretch.to * size;
    };
    std::ranges::for_each(std::views::reverse(inner), enclose);
    enclose(outer);
    if (dense && hull <= MappedFile::kWindowBytes) {
      add({outer, inner, byte, hull, element});
    } else if (outer.count == 1) {
      cover(inner.front(), inner.subspan(1), byte, element);
    } else {
      const Index group = dense ? outer.count / 2 : 1;
      for (Index i = 0; i < outer.count; i += group) {
        cover({std::min(group, outer.count - i), outer.to, outer.from}, inner,
              byte + (i * outer.to * size), element + (i * outer.from));
      }
    }
  }

  void add(const Block& block) {
    window.announce(block.byte, block.hull);
    round.push_back(block);
    bytes_in_round += block.hull;
    if (round.size() == kBlocksInRound || bytes_in_round >= MappedFile::kWindowBytes) end_round();
  }

  void end_round() {
    for (const Block& block : round) {
      window.access(block.byte, block.hull,
                    [&](std::byte* data) { visit(block.outer, block.inner, data, block.element); });
    }
    window.release();
    round.clear();
    bytes_in_round = 0;
  }

  void visit(const Stretch& outer, std::span<const Stretch> inner, std::byte* data,
             Index element) const {
    if (inner.empty()) {
      move(data, element, outer);
      return;
    }
    for (Index i = 0; i < outer.count; ++i) {
      visit(inner.front(), inner.subspan(1), data + (i * outer.to * size),
            element + (i * outer.from));
    }
  }
};

class FlatArray final : public PlainArray {
 public:
  FlatArray(std::shared_ptr<MappedFile> file, Layout layout, Index data_offset,
            std::endian byte_order)
      : file_(std::move(file)),
        layout_(std::move(layout)),
        data_offset_(data_offset),
        byte_order_(byte_order),
        size_(size_of(layout_.dtype)),
        copy_(converting_copy(layout_.dtype, byte_order, uncached_copy)),
        is_spread_(join_if_spread(file_->file())) {}

  [[nodiscard]] const Layout& layout() const override { return layout_; }

  void read(const Box& box, std::byte* to, const Strides& strides,
            Workspace /*workspace*/) const override {
    if (volume(shape_of(box)) == 0) return;
    const BoxCopy rows = rows_of(layout_, box, strides);
    if (const auto bytes = single_run(rows)) {
      const File& file = file_->file();
      if (is_small()) {
        file.read_data(first_byte(box), Bytes(to, *bytes));
        return;
      }
      ReadAhead* const disk = file.read_ahead();
      if (disk != nullptr && disk->read_directly(first_byte(box), Bytes(to, *bytes))) return;
    }
    if (are_scattered(rows)) {
      const Stretch& outer = rows.stretches().front();
      const Index first = first_byte(box);
      const Index bytes = rows.stretches().back().count * size_;
      for (Index row = 0; row < outer.count; ++row) {
        file_->file().read_data(first + (row * outer.to * size_),
                                Bytes(to + (row * outer.from * size_), bytes));
      }
      return;
    }
    traverse(box, rows, false, [&](const std::byte* data, Index element, const Stretch& row) {
      copy_(to + (element * size_), row.from, data, row.to, row.count, size_);
    });
  }

  void write(const Box& box, const std::byte* from, const Strides& strides,
             Workspace /*workspace*/) override {
    if (volume(shape_of(box)) == 0) return;
    const BoxCopy rows = rows_of(layout_, box, strides);
    if (const auto bytes = single_run(rows); bytes && (is_small() || is_spread_)) {
      file_->file().write_data(first_byte(box), ConstBytes(from, *bytes));
      return;
    }
    if (is_spread_) {
      write_unmapped(file_->file(), first_byte(box), rows, from,
                     converting_copy(layout_.dtype, byte_order_, strided_copy));
      return;
    }
    traverse(box, rows, true, [&](std::byte* data, Index element, const Stretch& row) {
      copy_(data, row.to, from + (element * size_), row.from, row.count, size_);
    });
  }

  [[nodiscard]] std::shared_ptr<Array> relaid(const Layout& layout) const override {
    return std::make_shared<FlatArray>(file_, layout, data_offset_, byte_order_);
  }

  [[nodiscard]] std::optional<Index> offset_of(const Box& box,
                                               const Strides& strides) const override {
    if (!layout_.is_flat() || !single_run(rows_of(layout_, box, strides))) return std::nullopt;
    return first_byte(box);
  }
  [[nodiscard]] int descriptor() const override { return file_->file().descriptor(); }
  [[nodiscard]] std::unique_ptr<PageLoan> lend(Index offset, Index bytes) const override {
    return file_->lend(offset, bytes);
  }

 private:
  [[nodiscard]] Index first_byte(const Box& box) const {
    Index first = layout_.offset;
    for (Axis axis = 0; axis < box.size(); ++axis) first += box[axis].start * layout_.strides[axis];
    return data_offset_ + (first * size_);
  }

  /// Too small to repay a mapping, which would hold up every other thread.
  [[nodiscard]] bool is_small() const { return file_->file().size() <= 32 * kMiB; }

  /// The rows' bytes, if one system call can move them.
  [[nodiscard]] std::optional<Index> single_run(const BoxCopy& rows) const {
    const Stretch& row = rows.stretches().front();
    const bool is_dense = rows.stretches().size() == 1 && row.to == 1 && row.from == 1;
    return is_dense && copy_ == uncached_copy ? std::optional(row.count * size_) : std::nullopt;
  }

  /// Short rows far apart in memory's own files, as in a product's left operand. A system call for
  /// each costs less than a fault, which maps 64 KiB.
  [[nodiscard]] bool are_scattered(const BoxCopy& rows) const {
    if (rows.stretches().size() != 2 || copy_ != uncached_copy) return false;
    const Stretch& row = rows.stretches().back();
    return file_->file().read_ahead() == nullptr && row.to == 1 && row.from == 1 &&
           row.count * size_ <= 16 * kKiB && rows.stretches().front().to * size_ >= 64 * kKiB;
  }

  template <class Move>
  void traverse(const Box& box, const BoxCopy& rows, bool writing, const Move& move) const {
    MappedFile::Window window(*file_, writing);
    Traversal<Move> traversal{.window = window, .size = size_, .move = move};
    traversal.cover(Stretch{}, rows.stretches(), first_byte(box), 0);
    traversal.end_round();
  }

  std::shared_ptr<MappedFile> file_;
  Layout layout_;
  Index data_offset_;
  std::endian byte_order_;
  Index size_;
  RowCopy copy_;
  bool is_spread_;
};

}  // namespace

std::shared_ptr<Array> flat_array(std::shared_ptr<File> file, const Layout& layout,
                                  Index data_offset, std::endian byte_order) {
  return std::make_shared<FlatArray>(std::make_shared<MappedFile>(std::move(file)), layout,
                                     data_offset, byte_order);
}

}  // namespace headrace

#include "core/format/flat_array.hpp"

#include <algorithm>
#include <optional>
#include <ranges>
#include <span>

#include "core/array/box_copy.hpp"
#include "core/array/strided_copy.hpp"
#include "core/format/mapped_file.hpp"

namespace headrace {
namespace {

/// An axis of a box, with its strides in elements.
struct Stretch {
  Index count = 1;
  Index in_file = 1;
  Index in_memory = 1;
};

/// From the outermost in the file, with those that continue one another merged.
std::vector<Stretch> stretches_of(const Layout& layout, const Box& box, const Strides& strides) {
  std::vector<Stretch> stretches;
  for (const Axis axis : order_of(layout.strides)) {
    Stretch next{box[axis].count, box[axis].step * layout.strides[axis], strides[axis]};
    if (next.count == 1) continue;
    if (!stretches.empty() && stretches.back().in_file == next.in_file * next.count &&
        stretches.back().in_memory == next.in_memory * next.count) {
      next.count *= stretches.back().count;
      stretches.pop_back();
    }
    stretches.push_back(next);
  }
  return stretches;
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
      dense = dense && (stretch.count == 1 || (stretch.in_file * size) - hull <= kSmallGap);
      hull += (stretch.count - 1) * stretch.in_file * size;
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
        cover({std::min(group, outer.count - i), outer.in_file, outer.in_memory}, inner,
              byte + (i * outer.in_file * size), element + (i * outer.in_memory));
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
      visit(inner.front(), inner.subspan(1), data + (i * outer.in_file * size),
            element + (i * outer.in_memory));
    }
  }
};

class FlatArray final : public Array {
 public:
  FlatArray(std::shared_ptr<MappedFile> file, Layout layout, Index data_offset,
            std::endian byte_order)
      : file_(std::move(file)),
        layout_(std::move(layout)),
        data_offset_(data_offset),
        byte_order_(byte_order),
        size_(size_of(layout_.dtype)),
        copy_(converting_copy(layout_.dtype, byte_order, uncached_copy)) {}

  [[nodiscard]] const Layout& layout() const override { return layout_; }

  void read(const Box& box, std::byte* to, const Strides& strides,
            Workspace /*workspace*/) const override {
    if (const auto run = small_run(box, strides)) {
      file_->file().read_data(run->begin, Bytes(to, run->bytes()));
      return;
    }
    traverse(box, strides, false, [&](const std::byte* data, Index element, const Stretch& row) {
      copy_(to + (element * size_), row.in_memory, data, row.in_file, row.count, size_);
    });
  }

  void write(const Box& box, const std::byte* from, const Strides& strides,
             Workspace /*workspace*/) override {
    if (const auto run = small_run(box, strides)) {
      file_->file().write_data(run->begin, ConstBytes(from, run->bytes()));
      return;
    }
    traverse(box, strides, true, [&](std::byte* data, Index element, const Stretch& row) {
      copy_(data, row.in_file, from + (element * size_), row.in_memory, row.count, size_);
    });
  }

  [[nodiscard]] std::shared_ptr<Array> relaid(const Layout& layout) const override {
    return std::make_shared<FlatArray>(file_, layout, data_offset_, byte_order_);
  }

 private:
  [[nodiscard]] Index first_byte(const Box& box) const {
    Index first = layout_.offset;
    for (Axis axis = 0; axis < box.size(); ++axis) first += box[axis].start * layout_.strides[axis];
    return data_offset_ + (first * size_);
  }

  /// The box's bytes, if one system call can move them and the file is too small to repay a
  /// mapping, which would hold up every other thread.
  [[nodiscard]] std::optional<Extent> small_run(const Box& box, const Strides& strides) const {
    constexpr Index kSmallFile = 32 * kMiB;
    if (file_->file().size() > kSmallFile || copy_ != uncached_copy) return std::nullopt;
    const auto is_dense = [](const Stretch& row) { return row.in_file == 1 && row.in_memory == 1; };
    const std::vector<Stretch> rows = stretches_of(layout_, box, strides);
    if (rows.size() > 1 || !std::ranges::all_of(rows, is_dense)) return std::nullopt;
    const Index first = first_byte(box);
    return Extent{first, first + (volume(shape_of(box)) * size_)};
  }

  template <class Move>
  void traverse(const Box& box, const Strides& strides, bool writing, const Move& move) const {
    if (volume(shape_of(box)) == 0) return;
    const std::vector<Stretch> stretches = stretches_of(layout_, box, strides);
    MappedFile::Window window(*file_, writing);
    Traversal<Move> traversal{.window = window, .size = size_, .move = move};
    traversal.cover(Stretch{}, stretches, first_byte(box), 0);
    traversal.end_round();
  }

  std::shared_ptr<MappedFile> file_;
  Layout layout_;
  Index data_offset_;
  std::endian byte_order_;
  Index size_;
  RowCopy copy_;
};

}  // namespace

std::shared_ptr<Array> flat_array(std::shared_ptr<File> file, const Layout& layout,
                                  Index data_offset, std::endian byte_order) {
  return std::make_shared<FlatArray>(std::make_shared<MappedFile>(std::move(file)), layout,
                                     data_offset, byte_order);
}

}  // namespace headrace

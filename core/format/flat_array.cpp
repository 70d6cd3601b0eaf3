#include "core/format/flat_array.hpp"

#include <algorithm>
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
/// that a dense box is prepared at once and a sparse one touches only its own pages.
template <class Move>
struct Traversal {
  static constexpr Index kSmallGap = 4 * kKiB;

  MappedFile::Window& window;
  Index size;
  const Move& move;

  void cover(std::span<Stretch> stretches, Index byte, Index element) const {
    Index hull = size;
    bool dense = true;
    for (const Stretch& stretch : std::views::reverse(stretches)) {
      dense = dense && (stretch.in_file * size) - hull <= kSmallGap;
      hull += (stretch.count - 1) * stretch.in_file * size;
    }
    if (dense && hull <= MappedFile::kWindowBytes) {
      window.access(byte, hull, [&](std::byte* data) { visit(stretches, data, element); });
      return;
    }
    const Stretch outer = stretches.front();
    const Index group = dense ? std::max<Index>(outer.count / 2, 1) : 1;
    for (Index i = 0; i < outer.count; i += group) {
      stretches.front().count = std::min(group, outer.count - i);
      cover(stretches.subspan(stretches.front().count == 1 ? 1 : 0),
            byte + (i * outer.in_file * size), element + (i * outer.in_memory));
    }
    stretches.front() = outer;
  }

  void visit(std::span<const Stretch> stretches, std::byte* data, Index element) const {
    if (stretches.size() <= 1) {
      move(data, element, stretches.empty() ? Stretch{} : stretches.front());
      return;
    }
    const Stretch& outer = stretches.front();
    for (Index i = 0; i < outer.count; ++i) {
      visit(stretches.subspan(1), data + (i * outer.in_file * size),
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
    traverse(box, strides, false, [&](const std::byte* data, Index element, const Stretch& row) {
      copy_(to + (element * size_), row.in_memory, data, row.in_file, row.count, size_);
    });
  }

  void write(const Box& box, const std::byte* from, const Strides& strides,
             Workspace /*workspace*/) override {
    traverse(box, strides, true, [&](std::byte* data, Index element, const Stretch& row) {
      copy_(data, row.in_file, from + (element * size_), row.in_memory, row.count, size_);
    });
  }

  [[nodiscard]] std::shared_ptr<Array> relaid(const Layout& layout) const override {
    return std::make_shared<FlatArray>(file_, layout, data_offset_, byte_order_);
  }

 private:
  template <class Move>
  void traverse(const Box& box, const Strides& strides, bool writing, const Move& move) const {
    if (volume(shape_of(box)) == 0) return;
    Index first = layout_.offset;
    for (Axis axis = 0; axis < box.size(); ++axis) first += box[axis].start * layout_.strides[axis];
    std::vector<Stretch> stretches = stretches_of(layout_, box, strides);
    MappedFile::Window window(*file_, writing);
    Traversal<Move>{window, size_, move}.cover(stretches, data_offset_ + (first * size_), 0);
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

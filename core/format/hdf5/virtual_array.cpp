#include "core/format/hdf5/virtual_array.hpp"

#include <algorithm>

#include "core/array/box_copy.hpp"
#include "core/array/cells.hpp"
#include "core/array/strided_copy.hpp"
#include "core/format/hdf5/types.hpp"

namespace headrace::hdf5 {
namespace {

/// How many of a source's chunks change dtype at once.
Index chunks_converted(const Layout& source) {
  constexpr Index kElements = 64 * kKiB;
  return std::max<Index>(kElements / volume(source.chunks), 1);
}

Index conversion_bytes(const Layout& source, DType dtype) {
  if (source.dtype == dtype) return 0;
  return chunks_converted(source) * volume(source.chunks) *
         std::max(size_of(source.dtype), size_of(dtype));
}

class VirtualArray final : public Array {
 public:
  VirtualArray(VirtualLayout stated, std::shared_ptr<OpenSources> open)
      : layout_(Layout::c_order(stated.dtype, stated.shape)),
        size_(size_of(stated.dtype)),
        fill_(std::move(stated.fill)),
        parts_(std::move(stated.parts)),
        open_(std::move(open)) {
    layout_.chunks.assign(stated.shape.size(), 1);
    layout_.workspace_bytes = Workspace::room_for(1);  // a scalar is not flat either
    for (const auto& [mapping, source] : parts_) {
      const Shape chunks = mapping.seen_chunks(source->layout.chunks);
      if (volume(chunks) > volume(layout_.chunks)) layout_.chunks = chunks;
      layout_.workspace_bytes =
          std::max(layout_.workspace_bytes,
                   source->layout.workspace_bytes +
                       Workspace::room_for(conversion_bytes(source->layout, layout_.dtype)));
    }
  }

  [[nodiscard]] const Layout& layout() const override { return layout_; }

  void read(const Box& box, std::byte* to, const Strides& strides,
            Workspace workspace) const override {
    if (volume(shape_of(box)) == 0) return;
    std::vector<const VirtualPart*> needed;
    bool is_covered = false;
    for (const VirtualPart& part : parts_) {
      if (!part.mapping.may_touch(box)) continue;
      if (part.mapping.surely_covers(box)) {
        is_covered = true;
        needed.clear();
      }
      needed.push_back(&part);
    }
    if (!is_covered) {
      BoxCopy(shape_of(box), strides, Strides(box.size(), 0), size_)(to, fill_.data(),
                                                                     strided_copy);
    }
    for (const VirtualPart* part : needed) {
      std::shared_ptr<Array> source;
      part->mapping.for_each_transfer(
          box, strides, [&](const Box& from, Index at, const Strides& steps) {
            if (!source) source = open_->get(*part->source);
            read_source(*source, from, to + (at * size_), steps, workspace);
          });
    }
  }

  void write(const Box& /*box*/, const std::byte* /*from*/, const Strides& /*strides*/,
             Workspace /*workspace*/) override {
    throw Error(ErrorKind::internal, "a virtual dataset was written to");
  }

 private:
  void read_source(const Array& source, const Box& box, std::byte* to, const Strides& strides,
                   Workspace workspace) const {
    const Layout& stored = source.layout();
    if (stored.dtype == layout_.dtype) {
      source.read(box, to, strides, workspace);
      return;
    }
    const Bytes buffer = workspace.take(conversion_bytes(stored, layout_.dtype));
    const Cells cells(box, stored.chunks, c_order(box.size()), chunks_converted(stored));
    for (Index number = 0; number < cells.count(); ++number) {
      const BoxPart cell = cells[number];
      const Shape shape = shape_of(cell.box);
      source.read(cell.box, buffer.data(), c_strides(shape), workspace);
      convert({stored.dtype, std::endian::native}, {layout_.dtype, std::endian::native},
              volume(shape), buffer.data());
      BoxCopy(shape, strides, c_strides(shape), size_)(to + (cell.offset(strides) * size_),
                                                       buffer.data(), uncached_copy);
    }
  }

  Layout layout_;
  Index size_;
  std::vector<std::byte> fill_;
  std::vector<VirtualPart> parts_;
  std::shared_ptr<OpenSources> open_;
};

}  // namespace

std::shared_ptr<Array> OpenSources::get(const Source& source) {
  constexpr std::size_t kMostOpen = 32;
  if (source.nested) return source.nested;
  const std::scoped_lock lock(mutex_);
  const auto found =
      std::ranges::find_if(recent_, [&](auto& open) { return open.first == &source; });
  if (found != recent_.end()) {
    recent_.splice(recent_.begin(), recent_, found);
  } else {
    recent_.emplace_front(&source, source.open());
    if (recent_.size() > kMostOpen) recent_.pop_back();
  }
  return recent_.front().second;
}

std::shared_ptr<Array> virtual_array(VirtualLayout layout, std::shared_ptr<OpenSources> open) {
  return std::make_shared<VirtualArray>(std::move(layout), std::move(open));
}

}  // namespace headrace::hdf5

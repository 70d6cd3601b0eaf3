#include "core/stream/ring.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>
#include <utility>

#include "core/array/box_copy.hpp"
#include "core/array/strided_copy.hpp"
#include "core/format/file.hpp"

namespace headrace {
namespace {

class RingArray final : public Array {
 public:
  RingArray(std::shared_ptr<Ring> ring, Layout layout, std::endian byte_order)
      : ring_(std::move(ring)),
        layout_(std::move(layout)),
        byte_order_(byte_order),
        size_(size_of(layout_.dtype)),
        copy_(converting_copy(layout_.dtype, byte_order, strided_copy)) {}

  [[nodiscard]] const Layout& layout() const override { return layout_; }

  void read(const Box& box, std::byte* to, const Strides& strides,
            Workspace /*workspace*/) const override {
    visit(box, strides, 0, [&](const Box& part, const std::byte* data, Index offset) {
      BoxCopy(shape_of(part), strides, strides_of(part), size_)(to + offset, data, copy_);
    });
  }

  void write(const Box& box, const std::byte* from, const Strides& strides,
             Workspace /*workspace*/) override {
    visit(box, strides, 0, [&](const Box& part, std::byte* data, Index offset) {
      BoxCopy(shape_of(part), strides_of(part), strides, size_)(data, from + offset, copy_);
    });
  }

  [[nodiscard]] std::shared_ptr<Array> relaid(const Layout& layout) const override {
    return ring_array(ring_, layout, byte_order_);
  }

 private:
  [[nodiscard]] Strides strides_of(const Box& box) const {
    Strides strides = layout_.strides;
    for (Axis axis = 0; axis < box.size(); ++axis) strides[axis] *= box[axis].step;
    return strides;
  }

  /// Halves the box until each part lies in one run, which also bounds what is mapped at once.
  template <class Move>
  void visit(Box box, const Strides& strides, Index offset, const Move& move) const {
    constexpr Index kLongestRun = 8 * kMiB;
    if (volume(shape_of(box)) == 0) return;
    const Hull hull(layout_, box);
    const Bytes run = ring_->run(hull.begin, std::min(hull.end, hull.begin + kLongestRun));
    if (std::ssize(run) == hull.end - hull.begin) {
      if (ring_->has_lost(hull.begin)) {
        throw Error(ErrorKind::input,
                    "the stream ended before a result had any of its elements, and too late to "
                    "start again");
      }
      move(box, run.data(), offset);
      ring_->let_go(run);
      return;
    }
    const Strides apart = strides_of(box);
    const Axis axis = std::ranges::max(
        c_order(box.size()), {}, [&](Axis each) { return box[each].count > 1 ? apart[each] : 0; });
    const Range whole = box[axis];
    const Index half = whole.count / 2;
    box[axis].count = half;
    visit(box, strides, offset, move);
    box[axis] = {whole.start + (half * whole.step), whole.count - half, whole.step};
    visit(box, strides, offset + (half * strides[axis] * size_), move);
  }

  std::shared_ptr<Ring> ring_;
  Layout layout_;
  std::endian byte_order_;
  Index size_;
  RowCopy copy_;
};

}  // namespace

RingMemory RingMemory::mapping(const File& file, Index bytes) {
  // With its space reserved, no page can fail for want of room.
  if (const int code = ::posix_fallocate(file.descriptor(), 0, bytes); code != 0) {
    throw file_error(ErrorKind::output, "write", file.path(), code);
  }
  void* data = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.descriptor(), 0);
  if (data == MAP_FAILED) throw file_error(ErrorKind::output, "map", file.path());
  return {{static_cast<std::byte*>(data), [bytes](std::byte* start) { ::munmap(start, bytes); }},
          true};
}

void Ring::place(RingMemory memory, Index head, Index capacity) {
  memory_ = std::move(memory);
  head_ = head;
  capacity_ = capacity;
}

Index Ring::limit() const {
  return std::max(std::min(needed.load(), drained.load()), head_) + capacity_;
}

Bytes Ring::run(Index begin, Index end) const {
  const Index at = begin < head_ ? begin : head_ + ((begin - head_) % capacity_);
  const Index room = head_ + (begin < head_ ? 0 : capacity_) - at;
  return {memory_.data.get() + at, static_cast<std::size_t>(std::min(end - begin, room))};
}

void Ring::let_go(Bytes run) const {
  if (!memory_.is_mapped) return;
  const Index in_page = (run.data() - memory_.data.get()) % ::getpagesize();
  ::madvise(run.data() - in_page, run.size() + in_page, MADV_DONTNEED);
}

std::shared_ptr<Array> ring_array(std::shared_ptr<Ring> ring, const Layout& layout,
                                  std::endian byte_order) {
  return std::make_shared<RingArray>(std::move(ring), layout, byte_order);
}

Hull::Hull(const Layout& layout, const Box& box) {
  if (volume(shape_of(box)) == 0) return;
  Index first = layout.offset;
  Index last = layout.offset;
  for (Axis axis = 0; axis < box.size(); ++axis) {
    const Index edge = layout.shape[axis] - 1;
    const bool wraps = box[axis].start < 0 || box[axis].last() > edge;
    first += wraps ? 0 : box[axis].start * layout.strides[axis];
    last += (wraps ? edge : box[axis].last()) * layout.strides[axis];
  }
  begin = first * size_of(layout.dtype);
  end = (last + 1) * size_of(layout.dtype);
}

}  // namespace headrace

#include "core/format/chunked_array.hpp"

#include <algorithm>
#include <utility>

#include "core/array/box_copy.hpp"
#include "core/array/cells.hpp"
#include "core/array/strided_copy.hpp"

namespace headrace {
namespace {

AxisOrder order_within(const Chunking& chunking) {
  return chunking.order.empty() ? c_order(chunking.shape.size()) : chunking.order;
}

/// A ChunkPart, as it is copied.
struct Overlap {
  ChunkIndex index;
  Shape shape;
  Index in_box = 0;    // bytes before its first element
  Index in_chunk = 0;  // likewise
  Strides strides;     // in the chunk
};

class ChunkedArray final : public Array {
 public:
  ChunkedArray(Chunking chunking, std::shared_ptr<ChunkStore> store, bool for_output)
      : chunking_(std::move(chunking)),
        store_(std::move(store)),
        layout_(chunking_.layout(for_output, store_->workspace_bytes())),
        strides_(dense_strides(chunking_.chunks, order_within(chunking_))),
        size_(size_of(layout_.dtype)),
        is_native_(row_copy(nullptr) == nullptr) {
    chunking_.fill.resize(size_);
  }

  [[nodiscard]] const Layout& layout() const override { return layout_; }

  void read(const Box& box, std::byte* to, const Strides& strides,
            Workspace workspace) const override {
    const Bytes buffer = workspace.take(chunking_.chunk_bytes());
    const auto access = store_->access(workspace);
    for_each_overlap(box, strides, [&](const Overlap& part) {
      std::byte* const place = to + part.in_box;
      const bool in_place = lies_as_stored(part, strides);
      if (!access->load(part.index, in_place ? Bytes(place, buffer.size()) : buffer)) {
        spread_fill(place, part.shape, strides, strided_copy);
      } else if (!in_place) {
        BoxCopy(part.shape, strides, part.strides, size_)(place, &buffer[part.in_chunk],
                                                          row_copy(uncached_copy));
      }
    });
  }

  void write(const Box& box, const std::byte* from, const Strides& strides,
             Workspace workspace) override {
    const Bytes buffer = workspace.take(chunking_.chunk_bytes());
    const auto access = store_->access(workspace);
    const RowCopy copy = row_copy(strided_copy);
    for_each_overlap(box, strides, [&](const Overlap& part) {
      check_whole(part);
      if (lies_as_stored(part, strides)) {
        access->store(part.index, {from + part.in_box, buffer.size()});
        return;
      }
      if (part.shape != chunking_.chunks)
        spread_fill(buffer.data(), chunking_.chunks, strides_, copy);
      BoxCopy(part.shape, part.strides, strides, size_)(buffer.data(), from + part.in_box, copy);
      access->store(part.index, buffer);
    });
  }

 private:
  [[nodiscard]] RowCopy row_copy(RowCopy plain) const {
    return converting_copy(chunking_.encoding.dtype, chunking_.encoding.byte_order, plain);
  }

  void for_each_overlap(const Box& box, const Strides& strides, const auto& visit) const {
    for_each_chunk(chunking_.chunks, box, strides, [&](const ChunkPart& found) {
      Overlap part{found.index, shape_of(found.within), found.offset * size_};
      for (Axis axis = 0; axis < box.size(); ++axis) {
        const Range& range = found.within[axis];
        part.in_chunk += range.start * strides_[axis] * size_;
        part.strides.push_back(range.count > 1 ? range.step * strides_[axis] : 0);
      }
      visit(part);
    });
  }

  [[nodiscard]] bool lies_as_stored(const Overlap& part, const Strides& strides) const {
    if (!is_native_ || part.shape != chunking_.chunks) return false;
    for (Axis axis = 0; axis < strides.size(); ++axis) {
      if (part.shape[axis] > 1 && strides[axis] != strides_[axis]) return false;
    }
    return true;
  }

  /// A chunk that two writers shared would lose what one of them wrote.
  void check_whole(const Overlap& part) const {
    for (Axis axis = 0; axis < part.shape.size(); ++axis) {
      const Index chunk = chunking_.chunks[axis];
      if (part.shape[axis] != std::min(chunk, layout_.shape[axis] - (part.index[axis] * chunk))) {
        throw Error(ErrorKind::internal, "only a part of chunk {} was written",
                    to_string(part.index));
      }
    }
  }

  void spread_fill(std::byte* to, const Shape& shape, const Strides& strides, RowCopy copy) const {
    BoxCopy(shape, strides, Strides(shape.size(), 0), size_)(to, chunking_.fill.data(), copy);
  }

  Chunking chunking_;
  std::shared_ptr<ChunkStore> store_;
  Layout layout_;
  Strides strides_;  // within a chunk
  Index size_;
  bool is_native_;
};

}  // namespace

void for_each_chunk(const Shape& chunks, const Box& box, const Strides& strides,
                    const std::function<void(const ChunkPart&)>& visit) {
  if (volume(shape_of(box)) == 0) return;
  // An index that is a chunk or more from the next has its chunk to itself.
  Shape cut = chunks;
  for (Axis axis = 0; axis < box.size(); ++axis) {
    if (box[axis].step >= cut[axis]) cut[axis] = 1;
  }
  const Cells cells(box, cut, c_order(box.size()), 1);
  for (Index number = 0; number < cells.count(); ++number) {
    const BoxPart cell = cells[number];
    ChunkPart part{.within = cell.box, .offset = cell.offset(strides)};
    for (Axis axis = 0; axis < box.size(); ++axis) {
      part.index.push_back(cell.box[axis].start / chunks[axis]);
      part.within[axis].start %= chunks[axis];
    }
    visit(part);
  }
}

void Chunking::check(const std::string& path, ErrorKind kind) const {
  try {
    check_shape(shape);
    if (chunks.size() != shape.size() ||
        std::ranges::any_of(chunks, [](Index n) { return n < 1; })) {
      throw Error(kind, "chunks of {} do not suit the shape {}", to_string(chunks),
                  to_string(shape));
    }
    check_shape(chunks);
    if (chunk_bytes() > kMaxChunkBytes) {
      throw Error(kind, "a chunk of {} has {} bytes, past the limit of {}", to_string(chunks),
                  chunk_bytes(), size_flag(kMaxChunkBytes));
    }
  } catch (const Error& error) {
    throw Error(kind, "{}: {}", path, error.what());
  }
}

Layout Chunking::layout(bool for_output, Index store_workspace_bytes) const {
  return {.dtype = encoding.dtype,
          .shape = shape,
          .strides = for_output ? c_strides(shape) : dense_strides(shape, order_within(*this)),
          .chunks = chunks,
          .shards = for_output ? shards : Shape{},
          .workspace_bytes = Workspace::room_for(chunk_bytes()) + store_workspace_bytes};
}

std::shared_ptr<Array> chunked_array(Chunking chunking, std::shared_ptr<ChunkStore> store,
                                     bool for_output) {
  return std::make_shared<ChunkedArray>(std::move(chunking), std::move(store), for_output);
}

}  // namespace headrace

#include "core/format/zarr/plain_chunks.hpp"

#include <map>
#include <mutex>
#include <utility>

#include "core/array/box_copy.hpp"
#include "core/array/cells.hpp"
#include "core/array/strided_copy.hpp"
#include "core/format/flat_array.hpp"

namespace headrace::zarr {
namespace {

class PlainChunks final : public Array {
 public:
  PlainChunks(Chunking chunking, bool for_output, std::function<PlainChunk(const ChunkIndex&)> open)
      : chunking_(std::move(chunking)),
        layout_(plain_chunks_layout(chunking_, for_output)),
        size_(size_of(layout_.dtype)),
        open_(std::move(open)) {}

  [[nodiscard]] const Layout& layout() const override { return layout_; }

  void read(const Box& box, std::byte* to, const Strides& strides,
            Workspace workspace) const override {
    for_each_chunk(box, strides, [&](Array* chunk, const Box& within, Index at) {
      if (chunk != nullptr) {
        chunk->read(within, to + at, strides, workspace);
      } else {
        const BoxCopy spread(shape_of(within), strides, Strides(box.size(), 0), size_);
        spread(to + at, chunking_.fill.data(), strided_copy);
      }
    });
  }

  void write(const Box& box, const std::byte* from, const Strides& strides,
             Workspace workspace) override {
    for_each_chunk(box, strides, [&](Array* chunk, const Box& within, Index at) {
      chunk->write(within, from + at, strides, workspace);
    });
  }

 private:
  void for_each_chunk(const Box& box, const Strides& strides, const auto& visit) const {
    if (volume(shape_of(box)) == 0) return;
    const Shape& chunks = chunking_.chunks;
    Shape cut = chunks;
    for (Axis axis = 0; axis < box.size(); ++axis) {
      if (box[axis].step >= cut[axis]) cut[axis] = 1;  // each index has its chunk to itself
    }
    const Cells cells(box, cut, c_order(box.size()), 1);
    for (Index number = 0; number < cells.count(); ++number) {
      BoxPart cell = cells[number];
      ChunkIndex index;
      for (Axis axis = 0; axis < box.size(); ++axis) {
        index.push_back(cell.box[axis].start / chunks[axis]);
        cell.box[axis].start %= chunks[axis];
      }
      visit(opened(index).get(), cell.box, cell.offset(strides) * size_);
    }
  }

  /// Neighbouring blocks cross the same chunks, so a few stay open.
  [[nodiscard]] std::shared_ptr<Array> opened(const ChunkIndex& index) const {
    constexpr std::size_t kMostOpen = 32;
    std::unique_lock lock(mutex_);
    if (const auto found = opened_.find(index); found != opened_.end()) return found->second;
    lock.unlock();
    const auto [file, offset] = open_(index);
    if (!file) return nullptr;
    const Layout layout{layout_.dtype, chunking_.chunks,
                        dense_strides(chunking_.chunks, chunking_.order)};
    auto chunk = flat_array(file, layout, offset, chunking_.encoding.byte_order);
    lock.lock();
    if (opened_.size() == kMostOpen) opened_.erase(opened_.begin());
    opened_.try_emplace(index, chunk);
    return chunk;
  }

  Chunking chunking_;
  Layout layout_;
  Index size_;
  std::function<PlainChunk(const ChunkIndex&)> open_;
  mutable std::mutex mutex_;
  mutable std::map<ChunkIndex, std::shared_ptr<Array>> opened_;
};

}  // namespace

Layout plain_chunks_layout(const Chunking& chunking, bool for_output) {
  Layout layout = chunking.layout(for_output, 0);
  layout.chunks.assign(layout.shape.size(), 1);
  layout.workspace_bytes = 0;
  return layout;
}

std::shared_ptr<Array> plain_chunks(Chunking chunking, bool for_output,
                                    std::function<PlainChunk(const ChunkIndex&)> open) {
  return std::make_shared<PlainChunks>(std::move(chunking), for_output, std::move(open));
}

}  // namespace headrace::zarr

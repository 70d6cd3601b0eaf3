#include "core/format/zarr/plain_chunks.hpp"

#include <map>
#include <mutex>
#include <utility>

#include "core/array/box_copy.hpp"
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
    for_each_chunk(chunking_.chunks, box, strides, [&](const ChunkPart& part) {
      std::byte* const place = to + (part.offset * size_);
      if (const std::shared_ptr<Array> chunk = opened(part.index)) {
        chunk->read(part.within, place, strides, workspace);
      } else {
        const BoxCopy spread(shape_of(part.within), strides, Strides(box.size(), 0), size_);
        spread(place, chunking_.fill.data(), strided_copy);
      }
    });
  }

  void write(const Box& box, const std::byte* from, const Strides& strides,
             Workspace workspace) override {
    for_each_chunk(chunking_.chunks, box, strides, [&](const ChunkPart& part) {
      opened(part.index)->write(part.within, from + (part.offset * size_), strides, workspace);
    });
  }

 private:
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

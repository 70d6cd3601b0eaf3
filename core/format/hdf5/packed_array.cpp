#include "core/format/hdf5/packed_array.hpp"

#include <algorithm>
#include <utility>

namespace headrace::hdf5 {
namespace {

/// Each of these is one run of the elements.
Shape run_chunks(const Shape& shape, Index most_elements) {
  Shape chunks(shape.size());
  for (Axis axis = shape.size(); axis-- > 0;) {
    chunks[axis] = std::clamp<Index>(shape[axis], 1, most_elements);
    most_elements /= chunks[axis];
  }
  return chunks;
}

class Runs final : public ChunkStore {
 public:
  Runs(Chunking chunking, ByteSource source)
      : chunking_(std::move(chunking)), source_(std::move(source)) {}

  [[nodiscard]] Index workspace_bytes() const override { return 0; }
  std::unique_ptr<Access> access(Workspace /*workspace*/) override {
    return std::make_unique<Visit>(*this);
  }

 private:
  class Visit final : public Access {
   public:
    explicit Visit(const Runs& runs) : runs_(runs) {}

    bool load(const ChunkIndex& index, Bytes chunk) override {
      if (!runs_.source_) return false;
      const Shape& shape = runs_.chunking_.shape;
      const Shape& chunks = runs_.chunking_.chunks;
      Index first = 0;
      Index count = 1;
      for (Axis axis = 0; axis < shape.size(); ++axis) {
        const Index start = index[axis] * chunks[axis];
        first = (first * shape[axis]) + start;
        count *= std::min(chunks[axis], shape[axis] - start);
      }
      const Index size = size_of(runs_.chunking_.encoding.dtype);
      runs_.source_(first * size, chunk.first(count * size));
      return true;
    }

    void store(const ChunkIndex& /*index*/, ConstBytes /*chunk*/) override {
      throw Error(ErrorKind::internal, "an input was written to");
    }

   private:
    const Runs& runs_;
  };

  Chunking chunking_;
  ByteSource source_;
};

}  // namespace

std::shared_ptr<Array> packed_array(Chunking chunking, ByteSource source) {
  constexpr Index kRunBytes = 256 * kKiB;
  chunking.chunks = run_chunks(chunking.shape, kRunBytes / size_of(chunking.encoding.dtype));
  return chunked_array(chunking, std::make_shared<Runs>(chunking, std::move(source)), false);
}

}  // namespace headrace::hdf5

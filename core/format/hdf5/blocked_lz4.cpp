// A block whose stored size is its decoded size is not compressed.
#include "core/format/hdf5/blocks.hpp"
#include "core/format/hdf5/codecs.hpp"

namespace headrace::hdf5 {
namespace {

class BlockedLz4 final : public Codec {
 public:
  [[nodiscard]] std::string name() const override { return "lz4"; }
  [[nodiscard]] Index encoded_bound(Index bytes) const override {
    constexpr Index kSmallestBlock = 32;
    return kFrameHeaderBytes + bytes + (ceil_div(bytes, kSmallestBlock) * kBlockHeaderBytes);
  }

  [[nodiscard]] Index decode(ConstBytes from, Bytes to) const override {
    BlockReader reader("lz4", from);
    const Index block_bytes = reader.header(to);
    reader.require(block_bytes > 0, "its blocks are empty");
    for (Index at = 0; at < std::ssize(to); at += block_bytes) {
      const Bytes block = to.subspan(at, std::min(block_bytes, std::ssize(to) - at));
      const ConstBytes stored = reader.block();
      if (stored.size() == block.size()) {
        std::ranges::copy(stored, block.data());
      } else {
        reader.expand_lz4(stored, block);
      }
    }
    return std::ssize(to);
  }

  [[nodiscard]] Index encode(ConstBytes from, Bytes to) const override {
    const Index block_bytes = std::min(std::ssize(from), kGiB);
    BlockWriter writer(to, std::ssize(from), block_bytes);
    for (Index at = 0; at < std::ssize(from); at += block_bytes) {
      const ConstBytes block = from.subspan(at, std::min(block_bytes, std::ssize(from) - at));
      writer.block([&](Bytes room) {
        if (const Index bytes = compress_lz4(block, room.first(block.size() - 1))) return bytes;
        std::ranges::copy(block, room.data());
        return std::ssize(block);
      });
    }
    return writer.size();
  }
};

}  // namespace

CodecPointer blocked_lz4_codec() { return std::make_shared<BlockedLz4>(); }

}  // namespace headrace::hdf5

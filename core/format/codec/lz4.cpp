#include <lz4.h>

#include <algorithm>
#include <boost/endian/conversion.hpp>
#include <climits>

#include "core/format/codec/compressors.hpp"

namespace headrace {
namespace {

constexpr Index kHeaderBytes = 4;

int clamped_size(ConstBytes bytes) {
  return static_cast<int>(std::min<std::size_t>(bytes.size(), INT_MAX));
}

class Lz4 final : public Codec {
 public:
  [[nodiscard]] std::string name() const override { return "lz4"; }
  [[nodiscard]] Index encoded_bound(Index bytes) const override {
    return kHeaderBytes + bytes + (bytes / 255) + 16;
  }

  [[nodiscard]] Index decode(ConstBytes from, Bytes to) const override {
    if (std::ssize(from) < kHeaderBytes) throw Error(ErrorKind::input, "lz4: it has no header");
    const Index bytes =
        boost::endian::load_little_u32(reinterpret_cast<const unsigned char*>(from.data()));
    if (bytes > std::ssize(to)) {
      throw Error(ErrorKind::input, "lz4: it decodes to more than {} bytes", to.size());
    }
    const ConstBytes block = from.subspan(kHeaderBytes);
    const int made = LZ4_decompress_safe(reinterpret_cast<const char*>(block.data()),
                                         reinterpret_cast<char*>(to.data()), clamped_size(block),
                                         clamped_size(to));
    if (made != bytes) throw Error(ErrorKind::input, "lz4: its data is wrong");
    return bytes;
  }
};

}  // namespace

CodecPointer lz4_codec() { return std::make_shared<Lz4>(); }

}  // namespace headrace

#include "core/format/codec/crc32c.hpp"

#include <isa-l/crc.h>

#include <algorithm>
#include <boost/endian/conversion.hpp>

namespace headrace {
namespace {

class Crc32c final : public Codec {
 public:
  [[nodiscard]] std::string name() const override { return "crc32c"; }
  [[nodiscard]] Index encoded_bound(Index bytes) const override { return bytes + kCrc32cBytes; }

  [[nodiscard]] Index decode(ConstBytes from, Bytes to) const override {
    const Index bytes = std::ssize(from) - kCrc32cBytes;
    if (bytes < 0 ||
        crc32c(from.first(bytes)) !=
            boost::endian::load_little_u32(reinterpret_cast<const unsigned char*>(&from[bytes]))) {
      throw Error(ErrorKind::input, "its CRC32C checksum is wrong");
    }
    if (bytes > std::ssize(to)) {
      throw Error(ErrorKind::input, "it decodes to more than {} bytes", to.size());
    }
    std::copy_n(from.data(), bytes, to.data());
    return bytes;
  }
};

}  // namespace

std::uint32_t crc32c(ConstBytes bytes, std::uint32_t before) {
  std::uint32_t state = ~before;
  while (!bytes.empty()) {
    const int count = static_cast<int>(std::min(std::ssize(bytes), kGiB));
    // The library only reads, though it does not say so.
    auto* data = reinterpret_cast<unsigned char*>(const_cast<std::byte*>(bytes.data()));
    state = crc32_iscsi(data, count, state);
    bytes = bytes.subspan(count);
  }
  return ~state;
}

CodecPointer crc32c_codec() { return std::make_shared<Crc32c>(); }

}  // namespace headrace

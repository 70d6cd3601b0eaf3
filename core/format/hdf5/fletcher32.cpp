// Two running sums of big-endian 16-bit words, modulo 65535, after the data.
#include <algorithm>
#include <boost/endian/conversion.hpp>
#include <cstring>

#include "core/format/hdf5/codecs.hpp"

namespace headrace::hdf5 {
namespace {

constexpr Index kChecksumBytes = 4;

/// A multiple of the modulus is written as the modulus, unless it is zero.
std::uint64_t folded(std::uint64_t sum) { return sum == 0 ? 0 : ((sum - 1) % 0xffff) + 1; }

std::uint32_t checksum_of(ConstBytes data) {
  constexpr Index kWordsAtOnce = 256;  // whose weighted sum fits in 32 bits
  std::uint64_t first = 0;
  std::uint64_t second = 0;
  while (data.size() >= 2) {
    const auto count = static_cast<std::uint32_t>(std::min(kWordsAtOnce, std::ssize(data) / 2));
    std::uint32_t plain = 0;
    std::uint32_t weighted = 0;
#pragma omp simd reduction(+ : plain, weighted)
    for (std::uint32_t i = 0; i < count; ++i) {
      std::uint16_t word = 0;
      std::memcpy(&word, data.data() + (Index{2} * i), sizeof word);
      boost::endian::big_to_native_inplace(word);
      plain += word;
      weighted += std::uint32_t{word} * static_cast<std::uint16_t>(count - i);
    }
    second = folded(second + (count * first) + weighted);
    first = folded(first + plain);
    data = data.subspan(2 * count);
  }
  if (!data.empty()) {
    first = folded(first + (std::to_integer<std::uint64_t>(data.front()) << 8));
    second = folded(second + first);
  }
  return static_cast<std::uint32_t>(second << 16 | first);
}

class Fletcher32 final : public Codec {
 public:
  [[nodiscard]] std::string name() const override { return "fletcher32"; }
  [[nodiscard]] Index encoded_bound(Index bytes) const override { return bytes + kChecksumBytes; }

  [[nodiscard]] Index decode(ConstBytes from, Bytes to) const override {
    const Index bytes = std::ssize(from) - kChecksumBytes;
    if (bytes < 0 || bytes > std::ssize(to)) {
      throw Error(ErrorKind::input, "it has {} bytes, with its fletcher32 checksum", from.size());
    }
    const std::uint32_t stored =
        boost::endian::load_little_u32(reinterpret_cast<const unsigned char*>(&from[bytes]));
    const std::uint32_t sum = checksum_of(from.first(bytes));
    const std::uint32_t before_1_6_3 = (sum & 0x00ff00ffU) << 8 | (sum >> 8 & 0x00ff00ffU);
    if (stored != sum && stored != before_1_6_3) {
      throw Error(ErrorKind::input, "its fletcher32 checksum is wrong");
    }
    std::copy_n(from.data(), bytes, to.data());
    return bytes;
  }

  [[nodiscard]] Index encode(ConstBytes from, Bytes to) const override {
    std::ranges::copy(from, to.data());
    boost::endian::store_little_u32(reinterpret_cast<unsigned char*>(&to[from.size()]),
                                    checksum_of(from));
    return encoded_bound(std::ssize(from));
  }
};

}  // namespace

CodecPointer fletcher32_codec() { return std::make_shared<Fletcher32>(); }

}  // namespace headrace::hdf5

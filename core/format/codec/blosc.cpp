// The _ctx calls share no state and take no lock. Chunks are already spread over the cores, so each
// call uses one thread.
#include <blosc.h>

#include <algorithm>
#include <utility>

#include "core/format/codec/compressors.hpp"

namespace headrace {
namespace {

class Blosc final : public Codec {
 public:
  explicit Blosc(BloscSettings settings) : settings_(std::move(settings)) {}

  [[nodiscard]] std::string name() const override { return "blosc"; }
  [[nodiscard]] Index encoded_bound(Index bytes) const override {
    return bytes + BLOSC_MAX_OVERHEAD;
  }

  [[nodiscard]] Index decode(ConstBytes from, Bytes to) const override {
    std::size_t bytes = 0;
    if (blosc_cbuffer_validate(from.data(), from.size(), &bytes) != 0) {
      throw Error(ErrorKind::input, "blosc: its header does not fit its {} bytes", from.size());
    }
    if (bytes > to.size()) {
      throw Error(ErrorKind::input, "blosc: it decodes to more than {} bytes", to.size());
    }
    const int made = blosc_decompress_ctx(from.data(), to.data(), bytes, 1);
    if (std::cmp_not_equal(made, bytes)) throw Error(ErrorKind::input, "blosc: its data is wrong");
    return made;
  }

  [[nodiscard]] Index encode(ConstBytes from, Bytes to) const override {
    constexpr std::size_t kAnyBlockSize = 0;
    const int made = blosc_compress_ctx(
        settings_.level, static_cast<int>(settings_.shuffle), settings_.element_bytes, from.size(),
        from.data(), to.data(), std::min(to.size(), from.size() + BLOSC_MAX_OVERHEAD),
        settings_.compressor.c_str(), kAnyBlockSize, 1);
    if (made <= 0) {
      throw Error(ErrorKind::output, "blosc cannot compress {} bytes with {}", from.size(),
                  settings_.compressor);
    }
    return made;
  }

 private:
  BloscSettings settings_;
};

static_assert(static_cast<int>(BloscSettings::Shuffle::bytes) == BLOSC_SHUFFLE);
static_assert(static_cast<int>(BloscSettings::Shuffle::bits) == BLOSC_BITSHUFFLE);

}  // namespace

CodecPointer blosc_codec(BloscSettings settings) {
  return std::make_shared<Blosc>(std::move(settings));
}

}  // namespace headrace

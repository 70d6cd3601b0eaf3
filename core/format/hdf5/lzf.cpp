// LZF, which h5py offers. The top three bits of each control byte are 0 before literal bytes, and
// otherwise begin the length of a repeat.
#include <algorithm>

#include "core/format/hdf5/codecs.hpp"

namespace headrace::hdf5 {
namespace {

class Lzf final : public Codec {
 public:
  [[nodiscard]] std::string name() const override { return "lzf"; }
  [[nodiscard]] Index encoded_bound(Index bytes) const override { return bytes + (bytes / 16) + 1; }

  [[nodiscard]] Index decode(ConstBytes from, Bytes to) const override {
    constexpr Index kLongRepeat = 7;
    Index used = 0;
    Index made = 0;
    const auto require = [](bool holds) {
      if (!holds) throw Error(ErrorKind::input, "lzf: its data is wrong");
    };
    const auto next = [&] {
      require(used < std::ssize(from));
      return std::to_integer<Index>(from[used++]);
    };
    while (used < std::ssize(from)) {
      const Index control = next();
      const Index high = control >> 5;
      if (high == 0) {
        const Index length = control + 1;
        require(used + length <= std::ssize(from) && made + length <= std::ssize(to));
        std::copy_n(&from[used], length, &to[made]);
        used += length;
        made += length;
        continue;
      }
      const Index end = made + high + (high == kLongRepeat ? next() : 0) + 2;
      const Index distance = ((control & 0x1f) << 8) + next() + 1;
      require(distance <= made && end <= std::ssize(to));
      for (; made < end; ++made) to[made] = to[made - distance];
    }
    return made;
  }

  [[nodiscard]] Index encode(ConstBytes /*from*/, Bytes /*to*/) const override {
    throw Error(ErrorKind::internal, "lzf is only read");
  }
};

}  // namespace

CodecPointer lzf_codec() { return std::make_shared<Lzf>(); }

}  // namespace headrace::hdf5

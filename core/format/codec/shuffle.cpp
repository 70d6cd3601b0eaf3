#include "core/format/codec/shuffle.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

namespace headrace {
namespace {

constexpr unsigned kLanes = 16;
using Vector = std::uint8_t __attribute__((vector_size(kLanes)));

/// Interleaves the two halves as a riffle does cards, which rotates the bits of each byte's
/// position left by one.
template <std::size_t kSize>
[[gnu::always_inline]] inline void riffle(std::array<Vector, kSize>& vectors) {
  const std::array<Vector, kSize> before = vectors;
#pragma GCC unroll 8
  for (std::size_t i = 0; i < kSize / 2; ++i) {
    const Vector a = before[i];
    const Vector b = before[i + (kSize / 2)];
    vectors[2 * i] =
        __builtin_shufflevector(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    vectors[(2 * i) + 1] =
        __builtin_shufflevector(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
  }
}

/// Moves elements in groups of kLanes, and returns how many that covers.
template <bool kEncode, std::size_t kSize>
Index move_groups(const std::byte* from, std::byte* to, Index count) {
  constexpr int kRiffles = std::countr_zero(kEncode ? std::size_t{kLanes} : kSize);
  const Index end = round_down(count, kLanes);
  for (Index first = 0; first < end; first += kLanes) {
    const auto in_elements = [&](std::size_t i) { return (first * kSize) + (i * kLanes); };
    const auto in_planes = [&](std::size_t i) { return (i * count) + first; };
    std::array<Vector, kSize> vectors;
#pragma GCC unroll 16
    for (std::size_t i = 0; i < kSize; ++i) {
      std::memcpy(&vectors[i], from + (kEncode ? in_elements(i) : in_planes(i)), kLanes);
    }
#pragma GCC unroll 4
    for (int round = 0; round < kRiffles; ++round) riffle(vectors);
#pragma GCC unroll 16
    for (std::size_t i = 0; i < kSize; ++i) {
      std::memcpy(to + (kEncode ? in_planes(i) : in_elements(i)), &vectors[i], kLanes);
    }
  }
  return end;
}

template <bool kEncode>
Index move_groups(const std::byte* from, std::byte* to, Index count, Index size) {
  switch (size) {
    case 2:
      return move_groups<kEncode, 2>(from, to, count);
    case 4:
      return move_groups<kEncode, 4>(from, to, count);
    case 8:
      return move_groups<kEncode, 8>(from, to, count);
    case 16:
      return move_groups<kEncode, 16>(from, to, count);
    default:
      return 0;
  }
}

class Shuffle final : public Codec {
 public:
  explicit Shuffle(Index element_bytes) : size_(element_bytes) {}

  [[nodiscard]] std::string name() const override { return "shuffle"; }
  [[nodiscard]] Index encoded_bound(Index bytes) const override { return bytes; }
  [[nodiscard]] Index decode(ConstBytes from, Bytes to) const override {
    return move<false>(from, to);
  }
  [[nodiscard]] Index encode(ConstBytes from, Bytes to) const override {
    return move<true>(from, to);
  }

 private:
  template <bool kEncode>
  [[nodiscard]] Index move(ConstBytes from, Bytes to) const {
    if (from.size() > to.size()) {
      throw Error(ErrorKind::input, "it decodes to more than {} bytes", to.size());
    }
    const Index count = size_ > 1 ? std::ssize(from) / size_ : 0;
    for (Index i = move_groups<kEncode>(from.data(), to.data(), count, size_); i < count; ++i) {
      for (Index plane = 0; plane < size_; ++plane) {
        const Index in_elements = (i * size_) + plane;
        const Index in_planes = (plane * count) + i;
        to[kEncode ? in_planes : in_elements] = from[kEncode ? in_elements : in_planes];
      }
    }
    const ConstBytes rest = from.subspan(count * size_);
    std::copy_n(rest.data(), rest.size(), to.data() + (count * size_));
    return std::ssize(from);
  }

  Index size_;
};

}  // namespace

CodecPointer shuffle_codec(Index element_bytes) { return std::make_shared<Shuffle>(element_bytes); }

}  // namespace headrace

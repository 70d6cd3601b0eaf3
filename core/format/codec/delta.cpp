#include "core/format/codec/delta.hpp"

#include <cstdint>
#include <cstring>

namespace headrace {
namespace {

template <class T>
class Delta final : public Codec {
 public:
  [[nodiscard]] std::string name() const override { return "delta"; }
  [[nodiscard]] Index encoded_bound(Index bytes) const override { return bytes; }

  [[nodiscard]] Index decode(ConstBytes from, Bytes to) const override {
    if (from.size() > to.size() || from.size() % sizeof(T) != 0) {
      throw Error(ErrorKind::input, "delta: it has {} bytes instead of {}", from.size(), to.size());
    }
    T sum{};
    for (std::size_t at = 0; at < from.size(); at += sizeof(T)) {
      T step{};
      std::memcpy(&step, &from[at], sizeof step);
      sum = at == 0 ? step : static_cast<T>(sum + step);
      std::memcpy(&to[at], &sum, sizeof sum);
    }
    return std::ssize(from);
  }
};

}  // namespace

CodecPointer delta_codec(DType dtype) {
  if (dtype == DType::float32) return std::make_shared<Delta<float>>();
  if (dtype == DType::float64) return std::make_shared<Delta<double>>();
  // Sums wrap to the same bits with or without a sign.
  switch (is_integer(dtype) ? size_of(dtype) : 0) {
    case 1:
      return std::make_shared<Delta<std::uint8_t>>();
    case 2:
      return std::make_shared<Delta<std::uint16_t>>();
    case 4:
      return std::make_shared<Delta<std::uint32_t>>();
    case 8:
      return std::make_shared<Delta<std::uint64_t>>();
    default:
      return nullptr;
  }
}

}  // namespace headrace

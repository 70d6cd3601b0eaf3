#include "core/array/box_copy.hpp"

#include <boost/endian/conversion.hpp>
#include <cstdint>
#include <cstring>

namespace headrace {
namespace {

/// NumPy takes any nonzero byte as true.
void copy_bools(std::byte* to, Index to_stride, const std::byte* from, Index from_stride,
                Index count, Index /*size*/) {
  for (Index i = 0; i < count; ++i) {
    to[i * to_stride] = static_cast<std::byte>(from[i * from_stride] != std::byte{0});
  }
}

template <class Word>
void copy_swapped(std::byte* to, Index to_stride, const std::byte* from, Index from_stride,
                  Index count, Index size) {
  for (Index part = 0; part < size; part += sizeof(Word)) {
    for (Index i = 0; i < count; ++i) {
      Word word = 0;
      std::memcpy(&word, from + (i * from_stride * size) + part, sizeof word);
      boost::endian::endian_reverse_inplace(word);
      std::memcpy(to + (i * to_stride * size) + part, &word, sizeof word);
    }
  }
}

}  // namespace

RowCopy converting_copy(DType dtype, std::endian byte_order, RowCopy plain) {
  if (dtype == DType::boolean) return copy_bools;
  const Index word = size_of(real_dtype(dtype));
  if (byte_order == std::endian::native || word == 1) return plain;
  if (word == 2) return copy_swapped<std::uint16_t>;
  return word == 4 ? copy_swapped<std::uint32_t> : copy_swapped<std::uint64_t>;
}

BoxCopy::BoxCopy(const Shape& shape, const Strides& to, const Strides& from, Index element_bytes)
    : element_bytes_(element_bytes) {
  for (const Axis axis : order_of(to)) {
    Stretch next{shape[axis], to[axis], from[axis]};
    if (next.count == 1) continue;
    if (!stretches_.empty() && stretches_.back().to == next.to * next.count &&
        stretches_.back().from == next.from * next.count) {
      next.count *= stretches_.back().count;
      stretches_.pop_back();
    }
    stretches_.push_back(next);
  }
  if (stretches_.empty()) stretches_.emplace_back();
}

void BoxCopy::copy(std::size_t level, std::byte* to, const std::byte* from,
                   RowCopy copy_row) const {
  const Stretch& stretch = stretches_[level];
  if (level + 1 == stretches_.size()) {
    copy_row(to, stretch.to, from, stretch.from, stretch.count, element_bytes_);
    return;
  }
  for (Index i = 0; i < stretch.count; ++i) {
    copy(level + 1, to + (i * stretch.to * element_bytes_),
         from + (i * stretch.from * element_bytes_), copy_row);
  }
}

}  // namespace headrace

#include "core/format/tiff/samples.hpp"

#include <tiff.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/array/box_copy.hpp"

namespace headrace::tiff {
namespace {

template <class Word>
Word load(const std::byte* words, Index number) {
  Word word{};
  std::memcpy(&word, words + (number * sizeof word), sizeof word);
  return word;
}

template <class Word>
void store(std::byte* words, Index number, Word word) {
  std::memcpy(words + (number * sizeof word), &word, sizeof word);
}

/// Calls `action` with an unsigned integer as wide as the dtype.
void with_word(DType dtype, const auto& action) {
  switch (size_of(dtype)) {
    case 1:
      return action(std::uint8_t{});
    case 2:
      return action(std::uint16_t{});
    case 4:
      return action(std::uint32_t{});
    default:
      return action(std::uint64_t{});
  }
}

template <class Word>
void sum_row(std::byte* words, Index count, Index stride) {
  for (Index first = 0; first < stride; ++first) {
    Word sum = 0;
    for (Index i = first; i < count; i += stride) store(words, i, sum += load<Word>(words, i));
  }
}

/// The first sample is in the highest bits of the first byte.
template <class Word>
void unpack_row(const std::byte* from, Index bits, std::byte* to, Index count) {
  std::uint64_t held = 0;
  Index held_bits = 0;
  for (Index i = 0; i < count; ++i) {
    for (; held_bits < bits; held_bits += 8) held = held << 8 | std::to_integer<unsigned>(*from++);
    held_bits -= bits;
    store(to, i, static_cast<Word>(held >> held_bits & ((std::uint64_t{1} << bits) - 1)));
  }
}

template <class Integer, class Real>
void widen(ConstBytes from, Bytes to) {
  for (Index i = 0; i < static_cast<Index>(from.size() / sizeof(Integer)); ++i) {
    store(to.data(), i, static_cast<Real>(load<Integer>(from.data(), i)));
  }
}

}  // namespace

std::optional<DType> dtype_of(std::uint16_t sample_format, Index bits) {
  if (sample_format == SAMPLEFORMAT_VOID) sample_format = SAMPLEFORMAT_UINT;
  if (sample_format == SAMPLEFORMAT_UINT && bits == 1) return DType::boolean;
  // Programs disagree on the byte order of 24 bits.
  if (sample_format == SAMPLEFORMAT_UINT && bits < 32 && bits != 24) {
    bits = std::max<Index>(static_cast<Index>(std::bit_ceil(static_cast<unsigned>(bits))), 8);
  }
  if (sample_format == SAMPLEFORMAT_COMPLEXINT)
    return dtype_of(SAMPLEFORMAT_COMPLEXIEEEFP, 2 * bits);
  for (int number = 0; number < kDTypeCount; ++number) {
    const auto dtype = static_cast<DType>(number);
    if (dtype == DType::boolean || dtype == DType::bfloat16) continue;
    if (sample_format_of(dtype) == sample_format && 8 * size_of(dtype) == bits) return dtype;
  }
  return std::nullopt;
}

std::uint16_t sample_format_of(DType dtype) {
  switch (kind_of(dtype)) {
    case Kind::signed_integer:
      return SAMPLEFORMAT_INT;
    case Kind::floating:
      return SAMPLEFORMAT_IEEEFP;
    case Kind::complex:
      return SAMPLEFORMAT_COMPLEXIEEEFP;
    default:
      return SAMPLEFORMAT_UINT;
  }
}

void swap_bytes(const Geometry& geometry, Bytes rows) {
  const Index bits = geometry.bits / (kind_of(geometry.dtype) == Kind::complex ? 2 : 1);
  if (bits != 16 && bits != 32 && bits != 64) return;
  constexpr auto kForeign =
      std::endian::native == std::endian::little ? std::endian::big : std::endian::little;
  const RowCopy swap = converting_copy(*dtype_of(SAMPLEFORMAT_UINT, bits), kForeign, nullptr);
  swap(rows.data(), 1, rows.data(), 1, std::ssize(rows) * 8 / bits, bits / 8);
}

void take_differences(const Geometry& geometry, ConstBytes rows, Bytes to) {
  const Index count = geometry.row_elements();
  const Index stride = geometry.extents[sample];
  with_word(geometry.dtype, [&]<class Word>(Word) {
    for (std::size_t at = 0; at < rows.size(); at += count * sizeof(Word)) {
      const std::byte* const from = &rows[at];
      std::byte* const differences = &to[at];
      std::memcpy(differences, from, stride * sizeof(Word));
      for (Index i = stride, end = count, back = stride; i < end; ++i) {
        store<Word>(differences, i, load<Word>(from, i) - load<Word>(from, i - back));
      }
    }
  });
}

void sum_differences(const Geometry& geometry, Bytes rows) {
  const Index count = geometry.row_elements();
  with_word(geometry.dtype, [&]<class Word>(Word) {
    for (std::size_t at = 0; at < rows.size(); at += count * sizeof(Word)) {
      sum_row<Word>(&rows[at], count, geometry.extents[sample]);
    }
  });
}

// A row holds the highest byte of every number, then the next byte of each, and so on.
void sum_byte_differences(const Geometry& geometry, Bytes rows, Bytes spare) {
  const Index count = geometry.row_elements();
  with_word(geometry.dtype, [&]<class Word>(Word) {
    constexpr Index kSize = sizeof(Word);
    for (std::size_t at = 0; at < rows.size(); at += count * kSize) {
      std::memcpy(spare.data(), &rows[at], count * kSize);
      sum_row<std::uint8_t>(spare.data(), count * kSize, geometry.extents[sample]);
      for (Index i = 0; i < count; ++i) {
        Word word = 0;
        for (Index part = 0; part < kSize; ++part) {
          word = word << 8 | std::to_integer<Word>(spare[(part * count) + i]);
        }
        store(&rows[at], i, word);
      }
    }
  });
}

void unpack(const Geometry& geometry, ConstBytes rows, Bytes to) {
  if (kind_of(geometry.dtype) == Kind::complex) {
    (geometry.bits == 32 ? widen<std::int16_t, float> : widen<std::int32_t, double>)(rows, to);
    return;
  }
  const Index count = geometry.row_elements();
  const Index row_bytes = geometry.stored_row_bytes();
  with_word(geometry.dtype, [&]<class Word>(Word) {
    for (Index i = 0; i < std::ssize(rows) / row_bytes; ++i) {
      unpack_row<Word>(&rows[i * row_bytes], geometry.bits, &to[i * count * sizeof(Word)], count);
    }
  });
}

void pack(const Geometry& geometry, ConstBytes rows, Bytes to) {
  const Index count = geometry.row_elements();
  std::byte* next = to.data();
  for (Index at = 0; at < std::ssize(rows); at += count) {
    for (Index first = 0; first < count; first += 8) {
      std::byte bits{};
      for (Index i = 0; i < std::min<Index>(8, count - first); ++i) {
        bits |= rows[at + first + i] << (7 - i);
      }
      *next++ = bits;
    }
  }
}

}  // namespace headrace::tiff

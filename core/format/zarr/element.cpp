#include "core/format/zarr/element.hpp"

#include <bit>
#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/binary_from_base64.hpp>
#include <boost/archive/iterators/transform_width.hpp>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstring>

namespace headrace::zarr {
namespace {

namespace iterators = boost::archive::iterators;

// A real element is handled as the low bytes of a word.
using Bits = std::uint64_t;
static_assert(std::endian::native == std::endian::little);

std::optional<Bits> base64_bits(const std::string& text, Index bytes) {
  using Decoder = iterators::transform_width<iterators::binary_from_base64<const char*>, 8, 6>;
  if (std::ssize(text) != ceil_div(bytes, 3) * 4 || !text.ends_with('=')) return std::nullopt;
  try {
    const std::string decoded(Decoder(text.data()), Decoder(text.data() + text.size()));
    Bits bits = 0;
    std::memcpy(&bits, decoded.data(), bytes);
    return bits;
  } catch (const iterators::dataflow_exception&) {
    return std::nullopt;
  }
}

template <class T>
std::optional<T> spelled(std::string_view text, auto... base) {
  T number{};
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), number, base...);
  return failure == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

/// A long double is exact for every dtype.
std::optional<long double> number_in(const Json& value) {
  if (value.is_boolean()) return value.get<bool>() ? 1 : 0;
  if (value.is_number()) return value.get<long double>();
  if (value.is_string()) return spelled<long double>(value.get_ref<const std::string&>());
  return std::nullopt;
}

Bits floating_bits(double number, DType dtype) {
  if (dtype == DType::float64) return std::bit_cast<Bits>(number);
  if (dtype == DType::float16) return std::bit_cast<std::uint16_t>(static_cast<_Float16>(number));
  const Bits single = std::bit_cast<std::uint32_t>(static_cast<float>(number));
  if (dtype == DType::float32) return single;
  return (single + 0x7FFF + (single >> 16 & 1)) >> 16;  // to nearest, and a tie to even
}

double floating_value(Bits bits, DType dtype) {
  if (dtype == DType::float64) return std::bit_cast<double>(bits);
  if (dtype == DType::float16) return std::bit_cast<_Float16>(static_cast<std::uint16_t>(bits));
  return std::bit_cast<float>(
      static_cast<std::uint32_t>(dtype == DType::bfloat16 ? bits << 16 : bits));
}

std::optional<Bits> integer_bits(long double number, DType dtype) {
  const int width = dtype == DType::boolean ? 1 : 8 * static_cast<int>(size_of(dtype));
  const long double span = std::ldexp(1.0L, width);
  const long double least = kind_of(dtype) == Kind::signed_integer ? -span / 2 : 0;
  if (number != std::floor(number) || number < least || number >= least + span) return std::nullopt;
  return static_cast<Bits>(number < 0 ? number + span : number);
}

std::optional<Bits> real_bits(const Json& value, DType dtype) {
  const Index size = size_of(dtype);
  if (value.is_string() && is_inexact(dtype)) {
    const auto& text = value.get_ref<const std::string&>();
    if (text.starts_with("0x") && std::ssize(text) == 2 + (2 * size)) {
      return spelled<Bits>(std::string_view(text).substr(2), 16);
    }
    // To NumPy, bfloat16 is opaque bytes, which version 2 spells in base64.
    if (const auto bits = base64_bits(text, size)) return bits;
  }
  const std::optional<long double> number = number_in(value);
  if (!number) return std::nullopt;
  return is_inexact(dtype) ? floating_bits(static_cast<double>(*number), dtype)
                           : integer_bits(*number, dtype);
}

Json real_json(const std::byte* data, DType dtype) {
  Bits bits = 0;
  std::memcpy(&bits, data, size_of(dtype));
  const Index spare = 64 - (8 * size_of(dtype));
  switch (kind_of(dtype)) {
    case Kind::boolean:
      return bits != 0;
    case Kind::unsigned_integer:
      return bits;
    case Kind::signed_integer:
      return static_cast<std::int64_t>(bits << spare) >> spare;
    default:
      return floating_value(bits, dtype);
  }
}

}  // namespace

std::optional<Element> element_in(const Json& value, DType dtype) {
  const DType real = real_dtype(dtype);
  const bool is_pair = real != dtype && value.is_array() && value.size() == 2;
  Element element(size_of(dtype));
  for (Index part = 0; part < (is_pair ? 2 : 1); ++part) {
    const std::optional<Bits> bits = real_bits(is_pair ? value[part] : value, real);
    if (!bits) return std::nullopt;
    std::memcpy(&element[part * size_of(real)], &*bits, size_of(real));
  }
  return element;
}

Json json_of(const Element& element, DType dtype) {
  const DType real = real_dtype(dtype);
  if (real == dtype) return real_json(element.data(), real);
  return Json::array({real_json(element.data(), real), real_json(&element[size_of(real)], real)});
}

std::string to_base64(double number) {
  using Encoder = iterators::base64_from_binary<iterators::transform_width<const char*, 6, 8>>;
  const auto* bytes = reinterpret_cast<const char*>(&number);
  return std::string(Encoder(bytes), Encoder(bytes + sizeof number)) + '=';
}

std::optional<double> from_base64(const Json& value) {
  if (!value.is_string()) return std::nullopt;
  const std::optional<Bits> bits = base64_bits(value, sizeof(double));
  return bits ? std::optional(std::bit_cast<double>(*bits)) : std::nullopt;
}

}  // namespace headrace::zarr

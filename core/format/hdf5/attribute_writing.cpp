#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <nlohmann/json.hpp>

#include "core/format/hdf5/attributes.hpp"
#include "core/format/hdf5/types.hpp"

namespace headrace::hdf5 {
namespace {

using Json = nlohmann::json;
using Items = std::vector<const Json*>;
using Elements = std::vector<std::byte>;

/// A value as a rectangular array.
struct Table {
  Shape shape;
  Items items;

  /// Lists that are ragged, or too deep, stay among the items.
  explicit Table(const Json& value) : items{&value} {
    while (!items.empty() && shape.size() < kMaxRank) {
      const std::size_t length = items.front()->size();
      if (!all([&](const Json& item) { return item.is_array() && item.size() == length; })) break;
      shape.push_back(static_cast<Index>(length));
      Items inner;
      for (const Json* list : items) {
        for (const Json& item : *list) inner.push_back(&item);
      }
      items = std::move(inner);
    }
  }

  [[nodiscard]] bool all(const auto& holds) const {
    return std::ranges::all_of(items, [&](const Json* item) { return holds(*item); });
  }
};

std::optional<double> float_in(const Json& item) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (item.is_number()) return item.get<double>();
  if (item == "NaN") return std::numeric_limits<double>::quiet_NaN();
  if (item == "Infinity") return kInfinity;
  if (item == "-Infinity") return -kInfinity;
  return std::nullopt;
}

/// In two's complement, if the dtype can hold it.
std::optional<std::uint64_t> integer_in(const Json& item, DType dtype) {
  if (item.is_boolean()) return item.get<bool>() ? 1 : 0;
  if (!item.is_number()) return std::nullopt;
  auto value = item.get<long double>();  // which holds every 64-bit integer
  const bool is_signed = kind_of(dtype) == Kind::signed_integer;
  const auto bits = dtype == DType::boolean ? 1 : static_cast<int>(8 * size_of(dtype));
  const long double end = std::ldexp(1.0L, is_signed ? bits - 1 : bits);
  if (value != std::floor(value) || value >= end || value < (is_signed ? -end : 0)) {
    return std::nullopt;
  }
  return value < 0 ? static_cast<std::int64_t>(value) : static_cast<std::uint64_t>(value);
}

/// In the host's byte order. For a complex dtype, each item is one part.
std::optional<Elements> packed(const Items& items, DType dtype) {
  std::vector<std::uint64_t> wide;
  for (const Json* item : items) {
    if (is_inexact(dtype)) {
      const auto value = float_in(*item);
      if (!value) return std::nullopt;
      wide.push_back(std::bit_cast<std::uint64_t>(*value));
    } else {
      const auto value = integer_in(*item, dtype);
      if (!value) return std::nullopt;
      wide.push_back(*value);
    }
  }
  const DType part = dtype == DType::boolean ? DType::uint8 : real_dtype(dtype);
  const DType integer = kind_of(dtype) == Kind::signed_integer ? DType::int64 : DType::uint64;
  convert({is_inexact(dtype) ? DType::float64 : integer, std::endian::native},
          {part, std::endian::native}, std::ssize(wide), wide.data());
  const auto bytes = std::as_bytes(std::span(wide)).first(wide.size() * size_of(part));
  return Elements(bytes.begin(), bytes.end());
}

std::optional<DType> implied_dtype(const Table& table) {
  if (table.items.empty()) return DType::float64;
  if (table.all([](const Json& item) { return item.is_boolean(); })) return DType::boolean;
  if (!table.all([](const Json& item) { return item.is_number(); })) return std::nullopt;
  if (table.all([](const Json& item) { return item.is_number_integer(); })) {
    for (const DType dtype : {DType::int64, DType::uint64}) {
      if (packed(table.items, dtype)) return dtype;
    }
  }
  return DType::float64;
}

DType nearest_in_netcdf(DType dtype) {
  if (dtype == DType::boolean) return DType::int8;
  return is_inexact(dtype) && size_of(dtype) == 2 ? DType::float32 : real_dtype(dtype);
}

void write(const Object& object, const std::string& name, hid_t type, const Shape& shape,
           const void* data) {
  const Handle creation(H5Pcreate(H5P_ATTRIBUTE_CREATE));
  H5Pset_char_encoding(*creation, H5T_CSET_UTF8);
  const Handle attribute = object.own(
      H5Acreate2(*object, name.c_str(), type, *space_for(shape), *creation, H5P_DEFAULT));
  if (volume(shape) > 0) object.check(H5Awrite(*attribute, type, data));
}

void write_texts(const Object& object, const std::string& name, const Shape& shape,
                 const std::vector<const char*>& texts, Dialect dialect) {
  const Handle type(H5Tcopy(H5T_C_S1));
  // h5py gives `str` only for a string of varying length, and NetCDF's plain text has a fixed one.
  if (dialect == Dialect::netcdf && shape.empty() && *texts.front() != '\0') {
    const std::string_view text = texts.front();
    if (std::ranges::all_of(text, [](unsigned char letter) { return letter < 0x80; })) {
      H5Tset_size(*type, text.size());
      write(object, name, *type, shape, text.data());
      return;
    }
  }
  H5Tset_size(*type, H5T_VARIABLE);
  H5Tset_cset(*type, H5T_CSET_UTF8);
  write(object, name, *type, shape, static_cast<const void*>(texts.data()));
}

bool write_numbers(const Object& object, const Attribute& attribute, const Table& table,
                   Dialect dialect) {
  std::optional<DType> dtype = attribute.dtype ? attribute.dtype : implied_dtype(table);
  if (!dtype) return false;
  Shape shape = table.shape;
  if (dialect == Dialect::netcdf) {
    dtype = nearest_in_netcdf(*dtype);
    shape = {volume(shape)};
  } else if (kind_of(*dtype) == Kind::complex) {
    if (shape.empty() || shape.back() != 2) return false;
    shape.pop_back();
  }
  const std::optional<Elements> elements = packed(table.items, *dtype);
  if (elements) write(object, attribute.name, *native_type(*dtype), shape, elements->data());
  return elements.has_value();
}

bool is_plain_text(const Json& item) {
  return item.is_string() && item.get_ref<const std::string&>().find('\0') == std::string::npos;
}

}  // namespace

void write_attribute(const Object& object, const Attribute& attribute, Dialect dialect) {
  const std::string& name = attribute.name;
  const Json value = Json::parse(attribute.json);
  const Table table(value);
  const bool has_its_shape = dialect == Dialect::hdf5 || table.shape.size() <= 1;
  if (has_its_shape && write_numbers(object, attribute, table, dialect)) return;
  if (!has_its_shape || !table.all(is_plain_text)) {
    write_texts(object, name, {}, {attribute.json.c_str()}, dialect);
    return;
  }
  std::vector<const char*> texts;
  for (const Json* item : table.items) texts.push_back(item->get_ref<const std::string&>().c_str());
  write_texts(object, name, table.shape, texts, dialect);
}

std::vector<std::byte> as_element(const Attribute& attribute, DType dtype) {
  const Json value = Json::parse(attribute.json);
  const Table table(value);
  if (std::ssize(table.items) != size_of(dtype) / size_of(real_dtype(dtype))) return {};
  return packed(table.items, dtype).value_or(Elements());
}

}  // namespace headrace::hdf5

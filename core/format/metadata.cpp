#include "core/format/metadata.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <nlohmann/json.hpp>
#include <string_view>

namespace headrace {
namespace {

using Json = nlohmann::json;

std::optional<long double> number_of(const Json& value, std::optional<DType> dtype) {
  using Limits = std::numeric_limits<long double>;
  if (value.is_number_unsigned()) return value.get<std::uint64_t>();
  if (value.is_number_integer()) return value.get<std::int64_t>();
  // The text of a float32 may have only the digits that tell it from its neighbours.
  if (value.is_number()) return dtype == DType::float32 ? value.get<float>() : value.get<double>();
  if (value == "NaN") return Limits::quiet_NaN();
  if (value == "Infinity") return Limits::infinity();
  if (value == "-Infinity") return -Limits::infinity();
  return std::nullopt;
}

}  // namespace

bool is_packing(const Attribute& attribute) {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"scale_factor", "add_offset", "_FillValue", "missing_value", "_Unsigned"});
  return std::ranges::count(kNames, attribute.name) > 0;
}

std::optional<std::vector<long double>> numbers_of(const Attribute& attribute) {
  const Json value = Json::parse(attribute.json, nullptr, false);
  if (value.is_object() || value.is_discarded()) return std::nullopt;
  std::vector<long double> numbers;
  for (const Json& item : value) {  // a scalar is its own only item, and null has none
    const std::optional<long double> number = number_of(item, attribute.dtype);
    if (!number) return std::nullopt;
    numbers.push_back(*number);
  }
  return numbers;
}

}  // namespace headrace

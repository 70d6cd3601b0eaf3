#include "proto/scalar.hpp"

#include <charconv>
#include <cstdint>
#include <limits>
#include <nlohmann/json.hpp>
#include <optional>
#include <string_view>

namespace headrace::proto {
namespace {

template <class Number>
std::optional<Json> number_in(std::string_view text, auto... base) {
  Number number{};
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), number, base...);
  if (error != std::errc{} || rest != text.end()) return std::nullopt;
  return number;
}

std::optional<Json> core_value(std::string_view text) {
  using Limits = std::numeric_limits<double>;
  if (text == "true" || text == "True" || text == "TRUE") return true;
  if (text == "false" || text == "False" || text == "FALSE") return false;
  if (text == ".nan" || text == ".NaN" || text == ".NAN") return Limits::quiet_NaN();
  if (text.starts_with("0x")) return number_in<std::uint64_t>(text.substr(2), 16);
  if (text.starts_with("0o")) return number_in<std::uint64_t>(text.substr(2), 8);

  const bool negative = text.starts_with('-');
  const std::string_view size = text.substr(negative || text.starts_with('+') ? 1 : 0);
  if (size == ".inf" || size == ".Inf" || size == ".INF") {
    return negative ? -Limits::infinity() : Limits::infinity();
  }
  if (size.find_first_of(".0123456789") != 0) return std::nullopt;
  const auto whole = negative ? number_in<std::int64_t>(text) : number_in<std::uint64_t>(size);
  return whole ? whole : number_in<double>(negative ? text : size);
}

}  // namespace

Json plain_scalar(const std::string& text) {
  if (text == "true" || text == "false") return text == "true";
  if (!core_value(text)) return text;
  return Json::binary({text.begin(), text.end()});
}

std::string spelling(const Json& value) {
  if (value.is_binary()) return {value.get_binary().begin(), value.get_binary().end()};
  return value.is_string() ? value.get<std::string>() : to_text(value);
}

Json typed(const Json& value) { return value.is_binary() ? *core_value(spelling(value)) : value; }

}  // namespace headrace::proto

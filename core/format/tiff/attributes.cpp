#include "core/format/tiff/attributes.hpp"

#include <nlohmann/json.hpp>

namespace headrace::tiff {
namespace {

using Json = nlohmann::json;

std::string dumped(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace

Attribute attribute_from_text(std::string_view name, std::string_view text) {
  constexpr std::size_t kLongestNumber = 64;
  const Json value = text.size() <= kLongestNumber ? Json::parse(text, nullptr, false) : Json();
  Attribute attribute{Json::parse(dumped(name)).get<std::string>(), dumped(text)};
  if (value.is_boolean()) attribute.dtype = DType::boolean;
  if (value.is_number()) attribute.dtype = DType::float64;
  if (value.is_number_integer())
    attribute.dtype = value.get<double>() < 0x1p63 ? DType::int64 : DType::uint64;
  if (attribute.dtype) attribute.json = dumped(value);
  return attribute;
}

std::optional<std::string> text_of(const Attribute& attribute) {
  const Json value = Json::parse(attribute.json);
  if (value.is_structured()) return std::nullopt;
  return value.is_string() ? value.get<std::string>() : attribute.json;
}

}  // namespace headrace::tiff

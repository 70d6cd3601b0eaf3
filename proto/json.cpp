#include "proto/json.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "proto/failure.hpp"

namespace headrace::proto {

std::string to_text(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Json parse_trusted(std::string_view text) {
  Json value = Json::parse(text, nullptr, false);
  if (value.is_discarded()) throw Failure(kind::kInternal, "the peer sent a line that is not JSON");
  return value;
}

Json real_to_json(double number) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number > 0 ? "Infinity" : "-Infinity";
  return number;
}

bool is_special_real(const Json& value) {
  return value == "NaN" || value == "Infinity" || value == "-Infinity";
}

}  // namespace headrace::proto

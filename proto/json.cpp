#include "proto/json.hpp"

#include <simdjson.h>

#include <cmath>
#include <cstdint>
#include <nlohmann/json.hpp>

#include "proto/failure.hpp"
#include "proto/tree_builder.hpp"

namespace headrace::proto {
namespace {

Json converted(simdjson::dom::element element) {
  using Type = simdjson::dom::element_type;
  switch (element.type()) {
    case Type::OBJECT: {
      const simdjson::dom::object fields(element);
      Entries entries;
      entries.reserve(fields.size());
      for (const auto [key, value] : fields) entries.emplace_back(key, converted(value));
      return mapping_from(std::move(entries));
    }
    case Type::ARRAY: {
      Json list = Json::array();
      for (const auto item : simdjson::dom::array(element)) list.push_back(converted(item));
      return list;
    }
    case Type::INT64:
    case Type::UINT64:
      // As in a user's document, only a negative integer is signed.
      return element.is_uint64() ? Json(element.get_uint64().value())
                                 : Json(element.get_int64().value());
    case Type::DOUBLE:
      return element.get_double().value();
    case Type::STRING:
      return std::string_view(element);
    case Type::BOOL:
      return element.get_bool().value();
    default:
      return nullptr;
  }
}

}  // namespace

std::string to_text(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

// With nlohmann's parser, the workers' messages take half of the daemon's time for a small job.
Json parse_trusted(std::string_view text) {
  simdjson::dom::parser parser;
  simdjson::dom::element root;
  if (parser.parse(text.data(), text.size()).get(root) != simdjson::SUCCESS) {
    throw Failure(kind::kInternal, "the peer sent a line that is not JSON");
  }
  return converted(root);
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

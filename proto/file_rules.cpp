#include "proto/file_rules.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <nlohmann/json.hpp>
#include <utility>

#include "proto/scalar.hpp"

namespace headrace::proto {
namespace {

using rules::Keys;
using rules::Rule;

Rule file(const Rule& path, Keys details) {
  details.insert(details.begin(), {"path", path, rules::kRequired});
  return [path, detailed = rules::record(std::move(details))](const Json& value) {
    if (value.is_object()) return detailed(value);
    const Json absolute = path(value);
    return Json{{"path", absolute}};
  };
}

/// YAML's null, or Python's.
bool is_nothing(const Json& value) { return value.is_null() || value == "None"; }

Json extent(const Json& value) { return is_nothing(value) ? Json(-1) : rules::integer(-1)(value); }

Json dimension_name(const Json& value) { return value.is_null() ? Json("") : rules::text(value); }

Json compressor(const Json& value) {
  if (value.is_structured() || typed(value) == true) {
    rules::refuse("a name such as zstd or none, with any level under the key 'level'", value);
  }
  const std::string name = boost::to_lower_copy(spelling(value), std::locale::classic());
  const bool declines = name == "null" || name == "false" || name == "no" || name == "off";
  return declines ? Json("none") : rules::text(name);
}

Json attribute(const Json& written) {
  if (written.is_object()) return rules::mapping_of(attribute)(written);
  if (written.is_array()) return rules::list_of(attribute)(written);
  Json value = typed(written);
  if (value.is_number_float()) return real_to_json(value.get<double>());
  return value.is_string() ? rules::text(value) : value;
}

}  // namespace

Rule input_rule(const std::filesystem::path& folder) {
  const Rule paths = [path = rules::path(folder)](const Json& value) {
    if (value == Json::array()) rules::refuse("at least one path", nullptr);
    return value.is_array() ? rules::list_of(path)(value) : path(value);
  };
  constexpr std::int64_t kMostAxes = 8;
  return file(paths, {{"dtype", rules::text},
                      {"shape", rules::list_of(extent)},
                      {"offset", rules::size(0)},
                      {"order", rules::text},
                      {"series", rules::integer(0)},
                      {"missing", rules::one_of({"fill", "error"})},
                      {"decode", rules::one_of({"cf", "none"})},
                      {"concat", rules::integer(-kMostAxes, kMostAxes - 1)}});
}

Rule output_rule(const std::filesystem::path& folder) {
  return file(rules::path(folder), {{"format", rules::text},
                                    {"order", rules::text},
                                    {"byte_order", rules::text},
                                    {"npy_version", rules::integer(0)},
                                    {"chunks", rules::list_of(extent)},
                                    {"shards", rules::list_of(extent)},
                                    {.name = "compressor", .rule = compressor, .reads_null = true},
                                    {"level", rules::integer(-100, 100)},
                                    {"zarr_format", rules::integer(2, 3)},
                                    {"bigtiff", rules::boolean},
                                    {"imagej", rules::boolean},
                                    {"dimension_names", rules::list_of(dimension_name)},
                                    {"attrs", rules::mapping_of(attribute)}});
}

}  // namespace headrace::proto

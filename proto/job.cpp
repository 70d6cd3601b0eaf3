#include "proto/job.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

#include "proto/settings.hpp"

namespace headrace::proto {
namespace {

using rules::Keys;
using rules::Rule;

/// A path, or a mapping of the path and `details`.
Rule file(const Rule& path, Keys details) {
  details.insert(details.begin(), {"path", path, rules::kRequired});
  return [path, detailed = rules::record(std::move(details))](const Json& value) {
    if (value.is_object()) return detailed(value);
    const Json absolute = path(value);
    return Json{{"path", absolute}};
  };
}

Json expression(const Json& value) {
  const std::optional<std::string> text = expression_text(value);
  if (!text) rules::refuse("an expression (in quotes, if it holds {, ': ' or a comma)", value);
  return rules::text(*text);
}

Rule outputs(const std::filesystem::path& folder) {
  const Rule in_file = file(rules::path(folder), {{"format", rules::text},
                                                  {"order", rules::text},
                                                  {"byte_order", rules::text},
                                                  {"npy_version", rules::integer(0)},
                                                  {"chunks", rules::list_of(rules::integer(-1))},
                                                  {"shards", rules::list_of(rules::integer(-1))},
                                                  {"compressor", rules::text},
                                                  {"level", rules::integer(-100, 100)},
                                                  {"zarr_format", rules::integer(2, 3)},
                                                  {"bigtiff", rules::boolean},
                                                  {"imagej", rules::boolean},
                                                  {"dimension_names", rules::list_of(rules::text)},
                                                  {"attrs", rules::mapping_of(rules::anything)}});
  const Rule output = [in_file](const Json& value) {
    if (value.is_null()) rules::refuse("a path, or \"-\" in quotes", value);
    return value == kInReport ? value : in_file(value);
  };
  return [each = rules::mapping_of(output)](const Json& value) {
    if (value == Json::object()) rules::refuse("at least one output", nullptr);
    return each(value);
  };
}

Rule options() {
  Keys keys = tuning_keys();
  keys.push_back({"priority", rules::one_of({"low", "normal", "high"})});
  keys.push_back({"overwrite", rules::boolean});
  return rules::record(std::move(keys));
}

}  // namespace

Json checked_job(const Json& job, const std::filesystem::path& folder) {
  if (!job.is_object()) rules::refuse("a job: a mapping of inputs, compute and outputs", job);
  const Rule sections = rules::record({{"inputs", rules::mapping_of(input_rule(folder))},
                                       {"compute", rules::mapping_of(expression)},
                                       {"outputs", outputs(folder), rules::kRequired},
                                       {"options", options()}});
  Json checked = rules::check(sections, job);
  for (const char* name : {"inputs", "compute", "options"}) checked.emplace(name, Json::object());
  return checked;
}

Rule input_rule(const std::filesystem::path& folder) {
  const Rule paths = [path = rules::path(folder)](const Json& value) {
    if (value == Json::array()) rules::refuse("at least one path", value);
    return value.is_array() ? rules::list_of(path)(value) : path(value);
  };
  constexpr std::int64_t kMostAxes = 8;
  return file(paths, {{"dtype", rules::text},
                      {"shape", rules::list_of(rules::integer(-1))},
                      {"offset", rules::size(0)},
                      {"order", rules::text},
                      {"series", rules::integer(0)},
                      {"missing", rules::one_of({"fill", "error"})},
                      {"decode", rules::one_of({"cf", "none"})},
                      {"concat", rules::integer(-kMostAxes, kMostAxes - 1)}});
}

std::optional<std::string> expression_text(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (value.is_boolean()) return value.get<bool>() ? "True" : "False";
  if (value.is_number()) return to_text(value);
  if (!value.is_array()) return std::nullopt;

  std::vector<std::string> elements;
  for (const Json& item : value) {
    std::optional<std::string> element = expression_text(item);
    if (!element) return std::nullopt;
    elements.push_back(std::move(*element));
  }
  return fmt::format("[{}]", fmt::join(elements, ", "));
}

}  // namespace headrace::proto

#include "proto/job.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

#include "proto/scalar.hpp"
#include "proto/settings.hpp"
#include "proto/text.hpp"

namespace headrace::proto {
namespace {

using rules::Keys;
using rules::Rule;

Json expression(const Json& value) {
  const std::optional<std::string> text = expression_text(value);
  if (!text) rules::refuse("an expression (in quotes, if it holds {, ': ' or a comma)", value);
  return rules::text(*text);
}

Rule outputs(const std::filesystem::path& folder) {
  const Rule output = [in_file = output_rule(folder)](const Json& value) {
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
  keys.push_back({"timeout", rules::duration(0.001)});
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

Failure timed_out(double seconds) {
  return {"timeout", "the job ran for longer than its timeout of {}", format_duration(seconds)};
}

std::optional<std::string> expression_text(const Json& value) {
  if (value.is_boolean()) return value.get<bool>() ? "True" : "False";
  if (value.is_null() || value.is_object()) return std::nullopt;
  if (!value.is_array()) return spelling(value);

  std::vector<std::string> elements;
  for (const Json& item : value) {
    std::optional<std::string> element = expression_text(item);
    if (!element) return std::nullopt;
    elements.push_back(std::move(*element));
  }
  return fmt::format("[{}]", fmt::join(elements, ", "));
}

}  // namespace headrace::proto

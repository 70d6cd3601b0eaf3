// What `info` prints.

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "daemon/cli/render.hpp"
#include "daemon/cli/table.hpp"
#include "daemon/cli/words.hpp"
#include "proto/text.hpp"

namespace headrace::cli {
namespace {

using proto::Json;

std::string dimensions(const Json& array) {
  Json names = array.at("dimension_names");
  for (Json& name : names) {
    if (name.get_ref<const std::string&>().empty()) name = "-";
  }
  return joined(names);
}

/// Values are JSON, so that text can be told from a number.
std::string attributes(const Json& array, const std::string& heading) {
  constexpr std::size_t kLongestValue = 200;
  if (array.at("attrs").empty()) return "";
  Table rows;
  for (const auto& [name, value] : array.at("attrs").items()) {
    rows.push_back({"  " + name, proto::shortened(proto::to_text(value), kLongestValue)});
  }
  return fmt::format("{}\n{}", proto::printable(heading), render_table(rows, "<<"));
}

std::string render_array(const Json& array) {
  const auto has = [&](const char* key) { return !array.at(key).is_null(); };
  const auto field = [&](const char* key) { return word(array.at(key)); };
  Table rows{{"format", field("format") + (has("version") ? " " + field("version") : "")},
             {"dtype", field("dtype")},
             {"shape", shape(array.at("shape"))}};
  if (has("dimension_names")) rows.push_back({"dimensions", dimensions(array)});
  rows.insert(rows.end(), {{"size", size(array.at("bytes"))},
                           {"order", field("order")},
                           {"byte order", field("byte_order")},
                           {"chunks", shape(array.at("chunks"))}});
  if (has("shards")) rows.push_back({"shards", shape(array.at("shards"))});
  rows.push_back({"codec", field("codec")});
  for (const auto& [what, count] : array.at("counts").items()) rows.push_back({what, word(count)});
  return render_table(rows, "<<") + attributes(array, "attributes");
}

std::string render_container(const Json& container) {
  const Json& arrays = container.at("arrays");
  Table rows{{"name", "dtype", "shape", "chunks", "codec"}};
  std::string details;
  std::string problems;
  for (const auto& [name, array] : arrays.items()) {
    if (array.contains("error")) {
      problems += proto::printable(fmt::format("  {}: {}", name, word(array["error"]))) + '\n';
      continue;
    }
    rows.push_back({name, word(array.at("dtype")), shape(array.at("shape")),
                    shape(array.at("chunks")), word(array.at("codec")), dimensions(array)});
    if (!rows.back().back().empty()) rows.front().resize(rows.back().size(), "dimensions");
    if (!array.at("attrs").empty()) details += '\n' + attributes(array, "attributes of " + name);
  }
  return fmt::format("{} with {} array{}\n{}{}{}", word(container.at("format")), arrays.size(),
                     arrays.size() == 1 ? "" : "s",
                     rows.size() > 1 ? '\n' + render_table(rows, "<<<<<<") : "", details,
                     problems.empty() ? "" : "\ncannot be read\n" + problems);
}

}  // namespace

std::string render_file(const Json& description) {
  return description.contains("arrays") ? render_container(description) : render_array(description);
}

}  // namespace headrace::cli

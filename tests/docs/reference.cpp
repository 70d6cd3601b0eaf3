// Prints docs/functions.md from the catalog.

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "kernels/catalog.hpp"

namespace headrace {
namespace {

constexpr std::string_view kOpening = R"(# Functions

<!-- Generated from the catalog by: cmake --build --preset release --target reference -->

Each function is the NumPy 2 or `scipy.ndimage` function of its name, but for the notes here and the
[departures](expressions.md#departures-from-numpy). A prefix such as `linalg.` is optional, and a
name that starts with a dot is an array's method or attribute. An argument that is ~~struck out~~ is
refused by name unless it has its default value.
)";

/// How each scope is written before a name. The others are reached through syntax.
constexpr auto kPrefixes = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"numpy.", ""},
    {"scipy.ndimage.", ""},
    {"ndarray.", "."},
    {"builtins.", ""},
    {"headrace.", ""},
});

std::string names_of(const Catalog::Section::Entry& entry) {
  std::vector<std::string> names;
  for (const std::string& path : entry.paths) {
    for (const auto& [scope, prefix] : kPrefixes) {
      if (!path.starts_with(scope)) continue;
      names.push_back(fmt::format("`{}{}`", prefix, path.substr(scope.size())));
    }
  }
  return fmt::format("{}", fmt::join(names, " or "));
}

std::string text_of(const Value& value) {
  const auto* tuple = value.as<Sequence>();
  if (tuple == nullptr) return value.describe();
  std::vector<std::string> items(tuple->items().size());
  std::ranges::transform(tuple->items(), items.begin(), &Value::describe);
  return fmt::format("({})", fmt::join(items, ", "));
}

std::string parameters_of(const Function& function) {
  if (function.is_attribute) return "";
  std::vector<std::string> items;
  bool past_star = false;
  for (const Parameter& parameter : function.parameters) {
    if (parameter.is_keyword_only && !past_star) items.emplace_back("\\*");
    past_star = parameter.is_keyword_only || parameter.is_variadic;
    const std::string value =
        parameter.default_value ? "=" + text_of(*parameter.default_value) : "";
    items.push_back(
        parameter.is_supported
            ? fmt::format("`{}{}{}`", parameter.is_variadic ? "*" : "", parameter.name, value)
            : fmt::format("~~{}~~", parameter.name));
  }
  return fmt::format("{}", fmt::join(items, ", "));
}

/// Functions with the same parameters and note share a row.
void print_table(const Catalog& catalog, const Catalog::Section& section) {
  struct Row {
    std::string description;
    std::vector<std::string> names;
  };
  const bool has_notes =
      std::ranges::any_of(section.entries, [](const auto& entry) { return !entry.note.empty(); });
  std::vector<Row> rows;
  for (const Catalog::Section::Entry& entry : section.entries) {
    const std::string names = names_of(entry);
    if (names.empty()) continue;
    const std::string description =
        parameters_of(catalog.at(entry.paths.front())) + (has_notes ? " | " + entry.note : "");
    const auto same = std::ranges::find(rows, description, &Row::description);
    (same != rows.end() ? *same : rows.emplace_back(Row{description})).names.push_back(names);
  }
  fmt::print("\n| names | parameters |{}\n|---|---|{}\n", has_notes ? " notes |" : "",
             has_notes ? "---|" : "");
  for (const Row& row : rows)
    fmt::print("| {} | {} |\n", fmt::join(row.names, ", "), row.description);
}

void print_reference() {
  const Catalog catalog = make_catalog();
  fmt::print("{}", kOpening);
  for (const Catalog::Section& section : catalog.sections()) {
    fmt::print("\n## {}\n", section.title);
    if (!section.introduction.empty()) fmt::print("\n{}\n", section.introduction);
    print_table(catalog, section);
  }
}

}  // namespace
}  // namespace headrace

int main() { headrace::print_reference(); }

#include "core/format/many/name_pattern.hpp"

#include <charconv>
#include <cstdint>

#include "core/base/error.hpp"

namespace headrace {
namespace {

/// `field` is what lies between two braces.
std::optional<std::size_t> width_of(std::string_view field) {
  if (field.starts_with("0:")) field.remove_prefix(1);  // Python's number for the first field
  if (field.empty() || field == ":d") return 0;
  if (!field.starts_with(":0")) return std::nullopt;
  if (field.ends_with('d')) field.remove_suffix(1);
  std::uint8_t width = 0;  // no name is longer
  const auto [end, failure] = std::from_chars(field.begin() + 1, field.end(), width);
  if (failure != std::errc() || end != field.end()) return std::nullopt;
  return width;
}

}  // namespace

std::optional<NamePattern> NamePattern::of(const std::string& path) {
  const std::string name = path.substr(path.rfind('/') + 1);
  std::optional<NamePattern> pattern;
  for (auto open = name.find('{'); open != std::string::npos; open = name.find('{', open + 1)) {
    const auto close = name.find('}', open);
    if (close == std::string::npos) break;
    const auto width = width_of(std::string_view(name).substr(open + 1, close - open - 1));
    if (!width) continue;
    if (pattern) throw Error(ErrorKind::invalid, "{} has more than one field for the index", path);
    pattern = {name.substr(0, open), *width, name.substr(close + 1)};
  }
  return pattern;
}

std::string NamePattern::name(Index number) const {
  std::string digits = std::to_string(number);
  if (digits.size() < width) digits.insert(0, width - digits.size(), '0');
  return before + digits + after;
}

std::optional<Index> NamePattern::number(std::string_view candidate) const {
  if (candidate.size() <= before.size() + after.size()) return std::nullopt;
  Index found = -1;
  std::from_chars(candidate.begin() + before.size(), candidate.end() - after.size(), found);
  if (found < 0 || name(found) != candidate) return std::nullopt;
  return found;
}

}  // namespace headrace

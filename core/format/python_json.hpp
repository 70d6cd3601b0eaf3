#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/error.hpp"

// JSON as Python writes it into files. The errors here give the cause alone, and `about` adds the
// file.
namespace headrace {

/// Its numbers may be NaN or infinite.
using Json = nlohmann::json;

inline constexpr int kMaxNesting = 100;

/// Takes the bare NaN, Infinity and -Infinity that Python writes, too.
Json parse_json(std::string_view text);

/// Writes them so too.
std::string to_text(Json value, int indent = -1);
/// With strings for those three, which makes it valid JSON.
Json quoted(Json value);
/// The start of the text, for messages.
std::string excerpt(const Json& value);

/// The number that a string such as "NaN" stands for.
std::optional<double> non_finite_in(const Json& value);

/// Calls `visit` for each value in it, at any depth, that is neither a list nor an object.
void for_each_leaf(auto& value, const auto& visit) {
  if (!value.is_structured()) return visit(value);
  for (auto& item : value) for_each_leaf(item, visit);
}

/// Calls `action`, and puts the path before the message of any Error.
decltype(auto) about(const std::string& path, const auto& action) {
  try {
    return action();
  } catch (const Error& error) {
    throw Error(ErrorKind::input, "cannot read {}: {}", path, error.what());
  }
}

}  // namespace headrace

// The library knows no NaN or Infinity, so they cross it as strings that begin with a NUL.
#include "core/format/zarr/json.hpp"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <cmath>
#include <limits>

namespace headrace::zarr {
namespace {

using Limits = std::numeric_limits<double>;

struct Word {
  std::string_view text;
  double number;

  [[nodiscard]] std::string mark() const { return '\0' + std::string(text); }
  [[nodiscard]] std::string mark_in_json() const { return fmt::format(R"("\u0000{}")", text); }
};

constexpr std::array kWords{Word{"NaN", Limits::quiet_NaN()}, Word{"Infinity", Limits::infinity()},
                            Word{"-Infinity", -Limits::infinity()}};

const Word* word_for(const Json& leaf) {
  if (!leaf.is_number_float()) return nullptr;
  const double number = leaf;
  const auto* word = std::ranges::find_if(
      kWords, [&](const Word& w) { return std::isnan(number) || w.number == number; });
  return word != kWords.end() ? word : nullptr;
}

/// Of the string that the text begins with, in its quotes.
std::size_t string_length(std::string_view text) {
  std::size_t at = 1;
  while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2 : 1;
  return std::min(at + 1, text.size());
}

/// Also checks the nesting, since much that is done with a document recurses.
std::string with_marks(std::string_view text) {
  std::string marked;
  int depth = 0;
  while (!text.empty()) {
    const char first = text.front();
    if (first == ']' || first == '}') --depth;
    if ((first == '[' || first == '{') && ++depth > kMaxNesting) {
      throw Error(ErrorKind::input, "its JSON is nested past the limit of {} levels", kMaxNesting);
    }
    const auto* word =
        std::ranges::find_if(kWords, [&](const Word& w) { return text.starts_with(w.text); });
    if (word != kWords.end()) {
      marked += word->mark_in_json();
      text.remove_prefix(word->text.size());
    } else {
      const std::size_t length = first == '"' ? string_length(text) : 1;
      marked += text.substr(0, length);
      text.remove_prefix(length);
    }
  }
  return marked;
}

std::string shortened(std::string text, std::size_t most) {
  if (text.size() > most) text.replace(most, std::string::npos, "...");
  return text;
}

}  // namespace

Json parse_json(std::string_view text) {
  constexpr std::size_t kLongestCause = 200;
  Json value;
  try {
    value = Json::parse(with_marks(text));
  } catch (const Json::exception& error) {
    const std::string cause = error.what();
    throw Error(ErrorKind::input, "it is not valid JSON:{}",
                shortened(cause.substr(cause.find(']') + 1), kLongestCause));
  }
  for_each_leaf(value, [](Json& leaf) {
    for (const Word& word : kWords) {
      if (leaf.is_string() && leaf.get_ref<std::string&>() == word.mark()) leaf = word.number;
    }
  });
  return value;
}

std::string to_text(Json value, int indent) {
  for_each_leaf(value, [](Json& leaf) {
    if (const Word* word = word_for(leaf)) leaf = word->mark();
  });
  std::string text = value.dump(indent, ' ', false, Json::error_handler_t::replace);
  for (const Word& word : kWords) boost::replace_all(text, word.mark_in_json(), word.text);
  return text;
}

Json quoted(Json value) {
  for_each_leaf(value, [](Json& leaf) {
    if (const Word* word = word_for(leaf)) leaf = word->text;
  });
  return value;
}

std::string excerpt(const Json& value) {
  constexpr std::size_t kLongest = 80;
  return shortened(to_text(value), kLongest);
}

std::optional<double> non_finite_in(const Json& value) {
  for (const Word& word : kWords) {
    if (value.is_string() && value.get_ref<const std::string&>() == word.text) return word.number;
  }
  return std::nullopt;
}

const Json& member(const Json& object, const char* key) {
  static const Json kNull;
  const auto found = object.find(key);
  return found != object.end() ? *found : kNull;
}

const Json& required(const Json& object, const char* key) {
  const Json& value = member(object, key);
  if (value.is_null()) throw Error(ErrorKind::input, "it lacks '{}'", key);
  return value;
}

std::string text_in(const Json& object, const char* key) {
  const Json& value = required(object, key);
  if (!value.is_string()) throw bad_value(key, value, "text");
  return value;
}

std::string text_in(const Json& object, const char* key, const std::string& by_default) {
  return member(object, key).is_null() ? by_default : text_in(object, key);
}

Shape extents_in(const Json& object, const char* key) {
  const Json& list = required(object, key);
  const auto is_extent = [](const Json& item) {
    return item.is_number_integer() && item.get<Index>() >= 0;
  };
  if (!list.is_array() || !std::ranges::all_of(list, is_extent)) {
    throw bad_value(key, list, "a list of whole numbers");
  }
  auto extents = list.get<Shape>();
  check_shape(extents);
  return extents;
}

Error bad_value(std::string_view key, const Json& value, std::string_view expected) {
  return {ErrorKind::input, "its '{}' is {}, not {}", key, excerpt(value), expected};
}

}  // namespace headrace::zarr

// The library knows no NaN or Infinity, so they cross it as strings that begin with a NUL.
#include "core/format/python_json.hpp"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <cmath>
#include <limits>

namespace headrace {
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

}  // namespace headrace

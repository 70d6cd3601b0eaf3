#include "proto/rules.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <charconv>
#include <nlohmann/json.hpp>
#include <utility>

#include "proto/failure.hpp"
#include "proto/scalar.hpp"
#include "proto/text.hpp"
#include "proto/tree_builder.hpp"

namespace headrace::proto::rules {
namespace {

std::string description(const Json& value) {
  constexpr std::size_t kLongest = 60;
  if (value.is_null()) return "nothing";
  if (value.is_object()) return "a mapping";
  if (value.is_array()) return "a list";
  return fmt::format("'{}'", shortened(spelling(value), kLongest));
}

Json apply_under(const std::string& key, const Rule& rule, const Json& value) {
  try {
    return rule(value);
  } catch (Failure& failure) {
    failure.place.keys.insert(failure.place.keys.begin(), key);
    throw;
  }
}

[[noreturn]] void refuse_key(const std::string& name, const Keys& keys) {
  std::vector<std::string> known;
  for (const Key& key : keys) known.push_back(key.name);
  std::string hint = suggestion(name, known);
  if (hint.empty()) hint = fmt::format("; the keys are {}", fmt::join(known, ", "));
  Failure failure(kind::kInvalid, "unknown key{}", hint);
  failure.place.keys = {name};
  throw Failure(failure);
}

}  // namespace

Json check(const Rule& rule, const Json& document) {
  try {
    return rule(document);
  } catch (Failure& failure) {
    if (!failure.place.keys.empty()) {
      failure.message = fmt::format("{}: {}", fmt::join(failure.place.keys, "."), failure.message);
    }
    throw;
  }
}

void refuse(std::string_view what, const Json& value) {
  Failure failure(kind::kInvalid, "expected {}, not {}", what, description(value));
  failure.place.offset = 0;
  throw Failure(failure);
}

Json anything(const Json& value) { return value; }

Json text(const Json& value) {
  if (value.is_null() || value.is_structured()) refuse("text", value);
  std::string spelled = spelling(value);
  if (!is_utf8(spelled)) refuse("text in UTF-8", value);
  if (spelled.find('\0') != std::string::npos) refuse("text with no NUL in it", value);
  return spelled;
}

Json boolean(const Json& value) {
  const std::string word = spelling(value);
  const auto is = [&](const char* other) { return boost::algorithm::iequals(word, other); };
  if (is("true") || is("yes") || is("on")) return true;
  if (is("false") || is("no") || is("off")) return false;
  refuse("true or false", value);
}

Rule integer(std::int64_t least, std::int64_t most) {
  return [=](const Json& value) -> Json {
    std::string digits = spelling(value);
    if (digits.ends_with(".0")) digits.resize(digits.size() - 2);  // from a program's float
    const char* const end = digits.data() + digits.size();
    std::int64_t number = 0;
    const auto [rest, error] = std::from_chars(digits.data(), end, number);
    if (error == std::errc{} && rest == end && number >= least && number <= most) return number;
    refuse(most == std::numeric_limits<std::int64_t>::max()
               ? fmt::format("a whole number of {} or more", least)
               : fmt::format("a whole number from {} to {}", least, most),
           value);
  };
}

Rule size(std::int64_t least) {
  return [=](const Json& value) -> Json {
    const std::optional<std::int64_t> bytes = parse_size(spelling(value));
    if (!bytes) refuse("a size such as 4096, 64KiB, 2GiB or 1.5GB", value);
    if (*bytes < least) refuse(fmt::format("a size of {} or more", format_size(least)), value);
    return *bytes;
  };
}

Rule duration(double least) {
  return [=](const Json& value) -> Json {
    const std::optional<double> seconds = parse_duration(spelling(value));
    if (!seconds) refuse("a time such as 30, 30s, 10m, 2h or 7d", value);
    if (*seconds < least)
      refuse(fmt::format("a time of {} or more", format_duration(least)), value);
    return *seconds;
  };
}

Rule or_never(Rule rule) {
  return [rule = std::move(rule)](const Json& value) -> Json {
    if (boost::algorithm::iequals(spelling(value), "never")) return "never";
    try {
      return rule(value);
    } catch (Failure& failure) {
      failure.message += "; 'never' is allowed too";
      throw;
    }
  };
}

Rule one_of(std::vector<std::string> words) {
  return [words = std::move(words)](const Json& value) -> Json {
    for (const std::string& word : words) {
      if (boost::algorithm::iequals(word, spelling(value))) return word;
    }
    refuse(fmt::format("one of {}", fmt::join(words, ", ")), value);
  };
}

Rule path(std::filesystem::path folder) {
  return [folder = std::move(folder)](const Json& value) -> Json {
    if (value.is_null() || value.is_structured()) refuse("a path", value);
    const std::filesystem::path written = spelling(value);
    if (written.empty() || written == "-") refuse("the path of a file", value);
    if (written.is_relative() && folder.empty()) refuse("an absolute path", value);
    return text((folder / written).string());
  };
}

Rule list_of(Rule element) {
  return [element = std::move(element)](const Json& value) {
    if (!value.is_array()) return Json::array({element(value)});
    Json list = Json::array();
    for (const Json& item : value) list.push_back(element(item));
    return list;
  };
}

Rule mapping_of(Rule entry) {
  return [entry = std::move(entry)](const Json& value) {
    if (!value.is_object()) refuse("a mapping from names", value);
    Entries entries;
    for (const auto& [name, item] : value.items()) {
      apply_under(name, text, name);
      entries.emplace_back(name, apply_under(name, entry, item));
    }
    return mapping_from(std::move(entries));
  };
}

Rule record(Keys keys) {
  return [keys = std::move(keys)](const Json& value) {
    if (!value.is_object()) refuse("a mapping", value);
    Json fields = Json::object();
    for (const auto& [name, item] : value.items()) {
      const auto key = std::ranges::find(keys, name, &Key::name);
      if (key == keys.end()) refuse_key(name, keys);
      if (!item.is_null() || key->reads_null) fields[name] = apply_under(name, key->rule, item);
    }
    for (const Key& key : keys) {
      if (!key.required || fields.contains(key.name)) continue;
      Failure failure(kind::kInvalid, "'{}' is missing", key.name);
      failure.place.offset = 0;
      throw Failure(failure);
    }
    return fields;
  };
}

}  // namespace headrace::proto::rules

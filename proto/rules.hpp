#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "proto/json.hpp"

/// The vocabulary in which jobs, settings and parameters are described.
namespace headrace::proto::rules {

/// Returns a value in its one normal form, which the same rule accepts, or throws Failure.
/// YAML gives text where JSON gives a number or a bool, so rules take both.
using Rule = std::function<Json(const Json&)>;

struct Key {
  std::string name;
  Rule rule;
  bool required = false;
  bool reads_null = false;  // or else a key that has no value counts as absent
};
using Keys = std::vector<Key>;
inline constexpr bool kRequired = true;

/// Applies a rule to a whole document. A failure's message starts with the keys of its place.
Json check(const Rule& rule, const Json& document);

/// Throws "expected WHAT, not VALUE", about the value.
[[noreturn]] void refuse(std::string_view what, const Json& value);

Json anything(const Json& value);
Json text(const Json& value);
Json boolean(const Json& value);
Rule integer(std::int64_t least, std::int64_t most = std::numeric_limits<std::int64_t>::max());
/// Bytes, from "64KiB" and the like.
Rule size(std::int64_t least);
/// Seconds, from "30", "10m" and the like.
Rule duration(double least);
/// What `rule` takes, or the word "never".
Rule or_never(Rule rule);
/// In upper or lower case.
Rule one_of(std::vector<std::string> words);
/// An absolute path. A relative one is joined to `folder`, or refused if that is empty.
Rule path(std::filesystem::path folder);

/// A single value stands for a list of one.
Rule list_of(Rule element);
/// A mapping whose keys the user chooses.
Rule mapping_of(Rule entry);
/// A mapping of known keys.
Rule record(Keys keys);

}  // namespace headrace::proto::rules

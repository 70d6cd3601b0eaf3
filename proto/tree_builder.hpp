#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "proto/failure.hpp"
#include "proto/json.hpp"

namespace headrace::proto {

using Entries = std::vector<std::pair<std::string, Json>>;

/// Takes linear time. Adding entries one by one searches the mapping for each, and copies all of it
/// whenever it grows.
Json mapping_from(Entries entries);

struct Tree {
  Json value;
  /// Set if a mapping repeats a key. Not thrown, so that a call's id can still be answered.
  std::optional<Failure> repeated_key;
};

/// Assembles a value from a parser's events, so that YAML and JSON obey the same rules.
/// Throws Failure past kMaxNesting or kMaxEntries.
class TreeBuilder {
 public:
  /// Starts an empty object or array.
  void open(Json container);
  void key(std::string name);
  void add(Json value);
  /// Returns the finished container, which is valid until the next call.
  const Json& close();

  [[nodiscard]] bool expects_key() const;
  /// The keys that lead to the value expected next, or nothing if it lies within a list.
  [[nodiscard]] std::optional<std::vector<std::string>> keys() const;
  [[nodiscard]] Tree& tree() { return tree_; }

 private:
  struct Level {
    Json container;
    std::optional<std::string> key;
    Entries entries;  // of a mapping, until it closes
    std::set<std::string> names;
  };

  Json& store(Json value);

  std::vector<Level> levels_;
  Tree tree_;
};

enum class Comments : bool { refused, allowed };

/// Reads a user's JSON. Throws Failure.
Tree parse_json(std::string_view text, Comments comments = Comments::refused);

}  // namespace headrace::proto

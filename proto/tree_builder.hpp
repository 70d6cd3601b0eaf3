#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "proto/failure.hpp"
#include "proto/json.hpp"

namespace headrace::proto {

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
  };

  Json& store(Json value);

  std::vector<Level> levels_;
  Tree tree_;
};

enum class Comments : bool { refused, allowed };

/// Reads a user's JSON. Throws Failure.
Tree parse_json(std::string_view text, Comments comments = Comments::refused);

}  // namespace headrace::proto

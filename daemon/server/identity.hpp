#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "proto/json.hpp"

namespace headrace::server {

/// Whoever has shown a token.
struct Identity {
  /// What owns jobs and submission keys. A later token of the same name has another.
  std::string id;
  std::string name;  // for people
  bool is_admin = false;
  proto::Json access;  // {"read": [folders], "write": [folders]}, or null for the daemon's roots

  [[nodiscard]] bool may_see(const std::string& owner_id) const {
    return is_admin || owner_id == id;
  }
  bool operator==(const Identity&) const = default;
};

}  // namespace headrace::server

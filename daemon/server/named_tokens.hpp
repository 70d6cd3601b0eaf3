#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "daemon/server/identity.hpp"
#include "daemon/server/token.hpp"

/// STATE/tokens.json. Calls throw Failure, and several processes may make them at once.
namespace headrace::server {

struct NamedToken {
  Identity identity;
  TokenDigest digest;
  std::string created;  // in UTC, as RFC 3339 writes it

  /// All but its id and digest.
  [[nodiscard]] proto::Json description() const;
  /// About its roots that lie outside the daemon's, and so give nothing.
  [[nodiscard]] std::vector<std::string> warnings(const proto::Json& daemon_roots) const;
};

/// None if there is no file.
std::vector<NamedToken> read_named_tokens(const std::filesystem::path& state);

/// Gives `identity` an id. Only the digest of `secret` is stored.
NamedToken add_named_token(const std::filesystem::path& state, Identity identity,
                           std::string_view secret);
NamedToken remove_named_token(const std::filesystem::path& state, const std::string& name);

}  // namespace headrace::server

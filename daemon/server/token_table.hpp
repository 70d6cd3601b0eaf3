#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "daemon/server/named_tokens.hpp"

namespace headrace::server {

/// The tokens of a state directory as they were when it was read: STATE/token and the named ones.
class TokenTable {
 public:
  /// Makes the folder and STATE/token if they are missing. Throws Failure.
  explicit TokenTable(const std::filesystem::path& state);
  /// Throws what the constructor would about the files that exist, and makes nothing.
  static void check(const std::filesystem::path& state);

  /// Takes a time that does not depend on which token matches, or how nearly.
  [[nodiscard]] std::optional<Identity> identify(const TokenDigest& offered) const;

  /// About tokens' roots that lie outside the daemon's, and so give nothing.
  [[nodiscard]] std::vector<std::string> warnings(const proto::Json& daemon_roots) const;

 private:
  std::vector<NamedToken> tokens_;
};

}  // namespace headrace::server

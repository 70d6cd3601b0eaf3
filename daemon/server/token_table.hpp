#pragma once

#include <optional>
#include <string>
#include <vector>

#include "daemon/server/config.hpp"
#include "daemon/server/named_tokens.hpp"

namespace headrace::server {

/// The daemon's own token and the named ones, as they were when they were read.
class TokenTable {
 public:
  /// Makes STATE/token if it is missing, and no token_file takes its place. Throws Failure.
  explicit TokenTable(const Config& config);
  /// Throws what the constructor would about the files that exist, and makes nothing.
  static void check(const Config& config);

  /// Takes a time that does not depend on which token matches, or how nearly.
  [[nodiscard]] std::optional<Identity> identify(const TokenDigest& offered) const;

  /// About tokens' roots that lie outside the daemon's, and so give nothing.
  [[nodiscard]] std::vector<std::string> warnings(const proto::Json& daemon_roots) const;

 private:
  std::vector<NamedToken> tokens_;
};

}  // namespace headrace::server

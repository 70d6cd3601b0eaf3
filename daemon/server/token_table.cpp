#include "daemon/server/token_table.hpp"

#include <openssl/crypto.h>

#include <algorithm>
#include <iterator>
#include <system_error>

namespace headrace::server {
namespace {

constexpr const char* kOwnToken = "(daemon)";  // which can be neither a name nor an id of another

}  // namespace

TokenTable::TokenTable(const Config& config) : tokens_(read_named_tokens(config.state)) {
  const TokenDigest own =
      digest_of(config.token_file.empty() ? read_or_make_token(config.state)
                                          : read_given_token(config.token_file));
  tokens_.push_back({Identity{.id = kOwnToken, .name = kOwnToken, .is_admin = true}, own});
}

void TokenTable::check(const Config& config) {
  read_named_tokens(config.state);
  if (!config.token_file.empty()) {
    read_given_token(config.token_file);
  } else if (std::error_code ignored; exists(token_file(config.state), ignored)) {
    read_token(token_file(config.state));
  }
}

std::optional<Identity> TokenTable::identify(const TokenDigest& offered) const {
  const NamedToken* match = nullptr;
  for (const NamedToken& token : tokens_) {
    if (CRYPTO_memcmp(token.digest.data(), offered.data(), offered.size()) == 0) match = &token;
  }
  return match != nullptr ? std::optional(match->identity) : std::nullopt;
}

std::vector<std::string> TokenTable::warnings(const proto::Json& daemon_roots) const {
  std::vector<std::string> all;
  for (const NamedToken& token : tokens_) {
    std::ranges::copy(token.warnings(daemon_roots), std::back_inserter(all));
  }
  return all;
}

}  // namespace headrace::server

#pragma once

#include <optional>

#include "daemon/io/tls.hpp"
#include "daemon/server/config.hpp"
#include "daemon/server/token_table.hpp"

namespace headrace::server {

/// All that SIGHUP reads again. It is replaced as a whole, or not at all.
struct Policy {
  Config config;
  std::optional<io::Tls> tls;
  TokenTable tokens;
};

}  // namespace headrace::server

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "daemon/io/network.hpp"
#include "daemon/server/config.hpp"

/// What a configuration names, looked at without binding, locking or making anything.
/// All throw Failure.
namespace headrace::server {

struct Endpoints {
  io::Endpoint listen;
  io::Endpoint http;
};

/// Checks the folders, the addresses and the rule on plaintext.
Endpoints check_places(const Config& config);

/// Nothing if the configuration has no TLS.
std::optional<io::Tls> load_tls(const Config& config);

/// About what is allowed, but is probably not meant.
std::vector<std::string> warnings_about(const Config& config, const std::optional<io::Tls>& tls);

/// All that a start would refuse, as far as that can be told beside a running daemon.
/// Returns the warnings.
std::vector<std::string> check_everything(const Config& config);

}  // namespace headrace::server

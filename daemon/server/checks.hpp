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

/// The places, the certificate, the tokens and the database. Returns the warnings.
std::vector<std::string> check_files(const Config& config);

/// Has each worker look at its device and budgets, taking no memory. Blocks meanwhile.
void check_devices(const Config& config);

}  // namespace headrace::server

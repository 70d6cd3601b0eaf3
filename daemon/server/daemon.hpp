#pragma once

#include <functional>

#include "daemon/server/config.hpp"

namespace headrace::server {

/// Gives the configuration as it is now, at the start and on each SIGHUP. Throws Failure.
using ConfigSource = std::function<Config()>;

/// Serves until SIGTERM or SIGINT; then checkpoints and returns, or else ends the process in time.
/// `announce` gets the bound addresses and the device, once jobs can run.
/// Throws Failure if the daemon cannot start.
void serve(const ConfigSource& source, const std::function<void(const proto::Json&)>& announce);

}  // namespace headrace::server

#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "daemon/cli/arguments.hpp"
#include "proto/rules.hpp"

/// Settings from variables: HEADRACE_LOG_LEVEL stands for log_level. An empty one counts as unset.
namespace headrace::cli {

std::optional<std::string> variable_for(std::string_view key);

/// Those of `keys` that are set. Throws Failure.
proto::Json checked_variables(const proto::rules::Keys& keys);

/// About variables that are nearly a setting's. Others are ignored: Kubernetes, for one, sets
/// HEADRACE_PORT and more wherever a service is named headrace.
std::vector<std::string> misspelt_variables(const proto::rules::Keys& keys);

/// --config, or HEADRACE_CONFIG.
std::optional<std::string> config_file(const Arguments& arguments);

/// What overrides that file: the variables, and over those the flags. Throws Failure.
proto::Json daemon_overrides(const Arguments& arguments);

/// The file with its overrides, and no defaults. Throws Failure.
proto::Json daemon_settings(const Arguments& arguments);

/// For a worker that serves this job alone, and so has its pools sized for it. Flags override the
/// job's options, and those the variables. Throws Failure.
proto::Json engine_settings(proto::Json& job, const Arguments& arguments);

/// The state directory that a daemon's settings name. Throws Failure.
std::filesystem::path state_in(const proto::Json& settings);

}  // namespace headrace::cli

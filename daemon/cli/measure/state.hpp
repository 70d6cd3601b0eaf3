#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "daemon/cli/arguments.hpp"
#include "proto/json.hpp"

/// Where commands keep their measurements.
namespace headrace::cli {

/// The file that `eval`, `run` and `plan` use, unless there is no state directory. Throws Failure.
std::optional<std::filesystem::path> measurements_file(const Arguments& arguments);

/// For one worker, on the first device named: the engine's settings as a daemon would have them,
/// with `overrides`. Throws Failure.
proto::Json measuring_settings(const Arguments& arguments, const proto::Json& overrides);

/// Changes the measurements of the state directory, under a lock and atomically. Gives their file,
/// or null if it could not. Trouble only adds to `warnings`, for the figures are worth showing.
proto::Json remember(const Arguments& arguments, const std::function<void(proto::Json&)>& change,
                     proto::Json& warnings);

/// Removes the entries that agree with `entry` in its model, its cores and the `keys`.
void forget(proto::Json& entries, const proto::Json& entry, std::vector<std::string> keys);

}  // namespace headrace::cli

#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "proto/rules.hpp"

namespace headrace::proto {

/// The settings that a job's `options` may change for itself.
rules::Keys tuning_keys();

/// Those and the rest of a worker's settings: the engine flags, with underscores for dashes.
rules::Keys engine_keys(const std::filesystem::path& folder);

/// The names in a setting of `device`, which is a list, or text with commas. Throws Failure.
std::vector<std::string> device_names(const Json& setting);

}  // namespace headrace::proto

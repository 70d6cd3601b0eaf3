#pragma once

#include <filesystem>

#include "daemon/io/descriptor.hpp"

namespace headrace::store {

/// Keeps other daemons out of the directory while the descriptor is open. Throws Failure.
[[nodiscard]] io::Descriptor lock_state(const std::filesystem::path& state);

}  // namespace headrace::store

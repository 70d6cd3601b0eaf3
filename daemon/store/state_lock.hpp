#pragma once

#include <filesystem>

#include "daemon/io/descriptor.hpp"

namespace headrace::store {

/// Makes the state directory if it is absent, and keeps other daemons out of it for as long as the
/// descriptor is open. Throws Failure.
[[nodiscard]] io::Descriptor lock_state(const std::filesystem::path& state);

}  // namespace headrace::store

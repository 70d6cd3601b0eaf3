#pragma once

#include <functional>

namespace headrace {

/// Runs `access`, and returns false if it touched a mapped page that its file could not supply.
/// That raises SIGBUS, which would otherwise end the process and every job in it. `access` is then
/// abandoned, so it must own nothing and hold no lock.
[[nodiscard]] bool without_bus_error(const std::function<void()>& access);

}  // namespace headrace

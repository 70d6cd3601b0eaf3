#pragma once

#include <chrono>
#include <cstddef>
#include <optional>

namespace headrace::jobs {

/// A time that is absent never comes.
struct PoolLimits {
  std::size_t places = 64;  // for jobs, on each worker
  std::optional<std::chrono::milliseconds> idle_timeout = std::chrono::minutes(10);
  std::optional<std::chrono::milliseconds> worker_timeout = std::chrono::minutes(10);
};

}  // namespace headrace::jobs

#pragma once

#include <filesystem>
#include <optional>

#include "core/base/units.hpp"

namespace headrace {

/// The tightest limits of a process's control groups and their ancestors, in version 1 or 2.
/// Each is empty where there is none.
struct CgroupLimits {
  std::optional<Index> memory_bytes;
  std::optional<double> cores;  // seconds of CPU time in each second
};

/// Those of the process that `proc` describes, as /proc/self does.
CgroupLimits read_cgroup_limits(const std::filesystem::path& proc);

/// This process's, as they were at the first call.
const CgroupLimits& cgroup_limits();

/// `bytes`, or one part in `parts` of the limit on memory if that is less.
Index within_memory_limit(Index bytes, Index parts = 1);

}  // namespace headrace

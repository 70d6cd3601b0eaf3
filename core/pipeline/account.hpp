#pragma once

#include <optional>
#include <vector>

#include "core/pipeline/meter.hpp"
#include "core/pipeline/priority.hpp"

namespace headrace {

/// One job's standing with a pipeline, which alone touches it while a run is under way.
struct Account {
  JobUsage usage;  // of the runs that have ended
  std::optional<std::vector<TimedSpan>> trace;
  Priority priority = Priority::normal;
  bool cancelled = false;
};

}  // namespace headrace

#pragma once

#include <memory>
#include <vector>

#include "core/engine/destinations.hpp"
#include "core/engine/planned_job.hpp"

namespace headrace {

/// The most elements of an output that goes in the report.
inline constexpr Index kMaxReportedElements = 4096;

/// A job with its inputs open, its expressions typed and its passes planned. Making one finds every
/// fault that can be found before the work, and creates nothing.
struct CheckedJob {
  CheckedJob(Job given, const Files& files, const Language& language, const Limits& limits);

  Job job;
  Claims claims;
  std::vector<Input> inputs;
  std::shared_ptr<TypedJob> typed;
  Destinations destinations;
  PlannedJob planned;
  PlanSummary summary;
};

}  // namespace headrace

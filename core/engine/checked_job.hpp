#pragma once

#include <memory>
#include <vector>

#include "core/engine/destinations.hpp"
#include "core/engine/planned_job.hpp"
#include "core/engine/pouring.hpp"

namespace headrace {

/// The most elements of an output that goes in the report.
inline constexpr Index kMaxReportedElements = 4096;

/// Throws if the output has no file, and is too large for the report.
void check_reportable(const JobOutput& output, const Shape& shape);

/// A job with its inputs open, its expressions typed and its passes planned. Making one finds every
/// fault that can be found before the work, and creates nothing.
struct CheckedJob {
  CheckedJob(Job given, std::vector<Input> opened, const Conditions& conditions);

  Job job;
  std::vector<Input> inputs;
  Claims claims;
  std::shared_ptr<TypedJob> typed;
  Destinations destinations;
  PlannedJob planned;
  Index flow_bytes;
  std::map<std::size_t, InOrder> orders;
  PlanSummary summary;
};

}  // namespace headrace

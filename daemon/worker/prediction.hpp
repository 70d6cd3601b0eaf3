#pragma once

#include <sys/types.h>

#include <map>

#include "core/engine/summary.hpp"
#include "proto/json.hpp"

namespace headrace::worker {

/// Entries of the measurements, by the file system that they are of.
using FileRates = std::map<dev_t, const proto::Json*>;

/// How long a plan with a profile would take if, in each pass, the slowest stage ran at its ceiling
/// and hid the others. `device` is an entry of the measurements.
proto::Json predict(const PlanSummary& plan, const proto::Json& device, const FileRates& files);

}  // namespace headrace::worker

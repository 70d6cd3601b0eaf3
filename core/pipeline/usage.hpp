#pragma once

#include <string>

#include "core/base/units.hpp"
#include "core/pipeline/busy_bins.hpp"
#include "core/pipeline/stage.hpp"
#include "core/pipeline/transport.hpp"

namespace headrace {

struct StageUsage {
  Index bytes = 0;
  double busy_seconds = 0;        // at least one of its operations ran
  double overlapped_seconds = 0;  // busy while another stage was busy too
  double starved_seconds = 0;     // idle for want of input
  double blocked_seconds = 0;     // idle for want of room for its output
  double limiting_seconds = 0;    // the others waited for it; the largest marks the bottleneck
};

/// What a job has used so far.
struct JobUsage {
  PerStage<StageUsage> stages;
  Index tiles = 0;
  PerPath<Index> paths{};    // the bytes loaded and stored
  std::string path_refusal;  // a warning, if the system refused the path that it asked for
  // Sums over the passes; the overlap is hidden / hideable.
  double span_seconds = 0;      // from the first operation's start to the last one's end
  double hidden_seconds = 0;    // the five busy times, less the span
  double hideable_seconds = 0;  // the five busy times, less the largest
  Index peak_device_bytes = 0;
  Index peak_host_bytes = 0;
  BusyBins timeline;
};

/// What all jobs on a device have used since the start, and the memory that they hold now.
struct DeviceUsage {
  PerStage<StageUsage> stages;
  Index device_bytes = 0;
  Index host_bytes = 0;
  double stalled_seconds = 0;  // for which operations have been in flight, and none has ended
};

}  // namespace headrace

#pragma once

#include <functional>
#include <vector>

#include "daemon/jobs/supervised_worker.hpp"

namespace headrace::jobs {

/// A setup for each device that `whole` names, with its share of the cores, of the host's budget,
/// and of the default budget of a device that is named more than once. Where there are several, it
/// runs the loop to ask short-lived workers what there is to share. Throws Failure, of the kind
/// `cancelled` once `abandon` holds.
std::vector<WorkerSetup> divide_among_devices(io::EventLoop& loop, const WorkerSetup& whole,
                                              const std::function<bool()>& abandon);

}  // namespace headrace::jobs

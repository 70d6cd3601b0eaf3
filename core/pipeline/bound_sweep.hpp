#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "core/device/kernel.hpp"
#include "core/pipeline/transport.hpp"
#include "core/plan/plan.hpp"

namespace headrace {

/// A sweep with its files open and its kernels compiled.
struct BoundSweep {
  const Sweep* sweep = nullptr;
  std::map<const Stored*, std::shared_ptr<Array>> arrays;  // for every Stored in the sweep
  std::vector<std::unique_ptr<Kernel>> kernels;            // by task
  Transport transport;
  /// Told of each segment whose stores have all returned, but not of legs. It may be null. It is
  /// called under the pipeline's lock, so it must neither block nor throw.
  std::function<void(Index segment)> on_written;
};

}  // namespace headrace

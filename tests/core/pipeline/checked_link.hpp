#pragma once

#include <atomic>
#include <functional>
#include <limits>

#include "core/device/link.hpp"
#include "tests/core/pipeline/checker.hpp"

namespace headrace {

struct LinkState {
  std::atomic<Index> pinned_bytes = 0;
  std::atomic<Index> calls_until_refusal = std::numeric_limits<Index>::max();
  std::function<void()> while_pinning = [] {};
};

/// A link whose reads of a MemoryJob's arrays, and whose unpinning, are reported to a checker.
std::unique_ptr<Link> checked_link(Checker& checker, LinkState& state);

}  // namespace headrace

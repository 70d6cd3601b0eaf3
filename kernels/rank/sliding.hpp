#pragma once

#include <span>

#include "core/base/thread_pool.hpp"
#include "kernels/rank/workspace.hpp"

namespace headrace::ranking {

inline constexpr Index kMostSliders = 64;

/// The memory that one thread needs, for a footprint of `elements` and rows of so many results.
Index sliding_bytes(Index elements, Index row);

/// Any rank of any footprint on the CPU, in a time for each result that grows with the number of
/// runs and not with their length. The keys under a stretch of windows are sorted once. A window is
/// then a set of places in that order, and sliding it changes two of them for each run.
void slide_windows(const Recipe& recipe, const Workspace& space, std::span<const Run> runs,
                   ThreadPool& pool);

}  // namespace headrace::ranking

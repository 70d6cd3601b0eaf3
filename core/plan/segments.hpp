#pragma once

#include <map>

#include "core/plan/plan.hpp"

namespace headrace {

/// By the output's number, the shards that its tiles cut, and that a segment must have whole.
using CutShards = std::map<std::size_t, Shape>;

/// Divides a sweep into as many segments as leave each a few steps, and keep the states that they
/// store a small part of the work.
void divide(Sweep& sweep, const Limits& limits, const CutShards& shards);

/// Whether the sweep is long, and yet a crash could lose much of it.
bool is_coarse(const Sweep& sweep);

/// The indices of the tiles that a segment has along a loop.
Range tiles_of_segment(const Sweep& sweep, Axis loop, Index segment);
Index steps_of_segment(const Sweep& sweep, Index segment);

/// Into how many parts the segments cut a task's fold, and which of those a segment has.
Index parts_of_fold(const Sweep& sweep, const Task& task);
Index part_of_fold(const Sweep& sweep, const Task& task, Index segment);

}  // namespace headrace

#include "core/plan/segments.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

namespace headrace {
namespace {

constexpr Index kMostSegments = 1024;
constexpr Index kFewestSteps = 4;
constexpr Index kMostStates = 256;
constexpr Index kFewestStepsForAState = 16;
constexpr Index kManySteps = 64;
constexpr Index kEnoughToResume = 6;
constexpr Index kEnoughWithStates =
    32;  // segments; more are had only where they cost next to nothing

/// In tiles, how far apart the places are at which segments may meet along a loop.
Index unit_along(const Sweep& sweep, Axis loop, const CutShards& shards) {
  const Index count = sweep.tiling.count(loop);
  const Index length = sweep.tiling.tile[loop];
  Index unit = 1;
  for (const Tile& tile : sweep.tiles) {
    for (const Stored& stored : tile.destinations) {
      if (stored.kind != Stored::Kind::output || !shards.contains(stored.number)) continue;
      const Shape& shard = shards.at(stored.number);
      const Shape& shape = stored.layout.shape;
      if (tile.region.size() != shape.size()) return count;
      for (Axis axis = 0; axis < shape.size(); ++axis) {
        if (tile.region[axis].loop != loop) continue;
        if (tile.region[axis] != Span::along(loop, shape[axis])) return count;
        unit = std::min(std::lcm(unit, shard[axis] / std::gcd(shard[axis], length)), count);
      }
    }
  }
  return unit;
}

/// A segment that runs alone loads the kept tile afresh, so it takes enough tiles along a loop that
/// brings that one round again to load as much of the others, if that leaves enough to resume.
Index tiles_to_repay_keeping(const Sweep& sweep, Axis loop, Index outer_parts) {
  if (!sweep.kept || sweep.tiling.moves(sweep.tiles[*sweep.kept].region, loop)) return 1;
  const double once = sweep.whole_bytes(sweep.tiles[*sweep.kept]);
  const double share = once / std::max(sweep.estimate.read_bytes - once, once);
  const Index count = sweep.tiling.count(loop);
  const Index most = count / ceil_div(kEnoughToResume, outer_parts);
  return std::max<Index>(std::min(std::lround(share * static_cast<double>(count)), most), 1);
}

/// Whether no two segments along the loop would store the same box.
bool separates_stores(const Sweep& sweep, Axis loop) {
  return std::ranges::all_of(sweep.tasks, [&](const Task& task) {
    const Tile& result = sweep.tiles[task.result];
    return sweep.tiling.moves(task.folded, loop) || result.destinations.empty() ||
           sweep.tiling.moves(result.region, loop);
  });
}

bool is_folded(const Sweep& sweep, Axis loop) {
  return std::ranges::any_of(
      sweep.tasks, [&](const Task& task) { return sweep.tiling.moves(task.folded, loop); });
}

/// Whether segments along the loop need no states, and load nothing twice, in any order of loops.
bool divides_freely(const Sweep& sweep, Axis loop) {
  const Tiling& tiling = sweep.tiling;
  const auto stays = [&](const Tile& tile) {
    return tile.source && !tiling.moves(tile.region, loop);
  };
  return !is_folded(sweep, loop) && std::ranges::none_of(sweep.tiles, stays) &&
         separates_stores(sweep, loop);
}

double state_bytes(const Task& task) {
  if (!task.op) return 0;
  const Signature& signature = task.op->signature();
  return static_cast<double>(volume(signature.shape)) * static_cast<double>(signature.state_bytes);
}

/// The outermost, and those that may follow it.
std::vector<Axis> leading_loops(const Sweep& sweep, const Limits& limits) {
  std::vector<Axis> loops;
  Index tiles = 1;
  const bool are_states_small = std::ranges::all_of(sweep.tasks, [](const Task& task) {
    return task.state.slots == 0 || state_bytes(task) <= static_cast<double>(kMiB);
  });
  for (const Axis loop : sweep.tiling.order) {
    if (sweep.tiling.count(loop) == 1) continue;
    if (!loops.empty() && (limits.in_order || !separates_stores(sweep, loop))) break;
    const bool brings_states =
        !loops.empty() && is_folded(sweep, loop) && !is_folded(sweep, loops.back());
    if (brings_states && !are_states_small && tiles >= kEnoughToResume) break;
    loops.push_back(loop);
    tiles *= sweep.tiling.count(loop);
  }
  return loops;
}

/// Cuts each loop as finely as it can before the next.
void divide_along(Sweep& sweep, const std::vector<Axis>& loops, Index most,
                  const CutShards& shards) {
  sweep.divisions.clear();
  sweep.segments = 1;
  for (const Axis loop : loops) {
    const Index unit = round_up(tiles_to_repay_keeping(sweep, loop, sweep.segments),
                                unit_along(sweep, loop, shards));
    const Index parts = std::min(ceil_div(sweep.tiling.count(loop), unit), most / sweep.segments);
    if (parts > 1) sweep.divisions.push_back({loop, parts, unit});
    sweep.segments *= parts;
  }
}

bool are_states_affordable(const Sweep& sweep, const Limits& limits) {
  constexpr double kShareOfReads = 1.0 / 256;
  constexpr double kBytesForASecond = 20e6;  // of work: they take a few percent of it to store
  constexpr double kShareToResume = 1.0 / 3;
  constexpr double kLongSeconds = 1;
  constexpr double kNegligible = 256 * kKiB;
  const Index steps = sweep.tiling.steps();
  const Index most_parts = std::clamp(steps / kFewestStepsForAState, kEnoughToResume, kMostStates);
  double bytes = 0;
  for (const Task& task : sweep.tasks) {
    const Index parts = parts_of_fold(sweep, task);
    if (parts == 1) continue;
    // A merger gives the result in a shape of its own, which only flat storage takes.
    const bool is_flat = std::ranges::all_of(sweep.tiles[task.result].destinations,
                                             &Layout::is_flat, &Stored::layout);
    if (!is_flat || parts > most_parts || !task.op->merger(parts)) return false;
    bytes += static_cast<double>(parts) * state_bytes(task);
  }
  const Estimate& estimate = sweep.estimate;
  if (bytes <= kShareOfReads * estimate.read_bytes) return true;
  // A brief pass has little to lose, so its states must also be slight beside what it reads.
  const bool are_slight =
      estimate.seconds >= kLongSeconds || bytes <= std::max(estimate.read_bytes / 16, kNegligible);
  if (are_slight && sweep.segments <= kEnoughWithStates &&
      bytes <= kBytesForASecond * estimate.seconds) {
    return true;
  }
  // The estimate is for a fast host, and knows little of what small tiles cost.
  const bool is_long = steps >= kManySteps && (limits.chunk || estimate.seconds >= kLongSeconds);
  // With one part fewer, there would not be enough segments.
  const bool are_few = std::ranges::all_of(sweep.tasks, [&](const Task& task) {
    return sweep.segments - (sweep.segments / parts_of_fold(sweep, task)) < kEnoughToResume;
  });
  return is_long && are_few && bytes <= kShareToResume * estimate.read_bytes;
}

}  // namespace

void divide(Sweep& sweep, const Limits& limits, const CutShards& shards) {
  const Index most = std::clamp<Index>(sweep.tiling.steps() / kFewestSteps, 1, kMostSegments);
  const std::vector<Axis> leading = leading_loops(sweep, limits);
  divide_along(sweep, leading, most, shards);
  while (!are_states_affordable(sweep, limits)) {
    divide_along(sweep, leading, sweep.segments - ceil_div(sweep.segments, 8), shards);
  }
  if (limits.in_order || sweep.steps() < kManySteps || sweep.segments > kEnoughToResume) return;

  // States are dear, so each segment may do better to make all the folds of a part of the result.
  std::vector<Axis> free = sweep.tiling.order;
  std::erase_if(free, [&](Axis loop) { return !divides_freely(sweep, loop); });
  Sweep across = sweep;
  divide_along(across, free, most, shards);
  if (across.segments >= sweep.segments) sweep = std::move(across);
}

bool is_coarse(const Sweep& sweep) {
  return sweep.steps() >= kManySteps && sweep.segments < kEnoughToResume;
}

Range tiles_of_segment(const Sweep& sweep, Axis loop, Index segment) {
  const Index count = sweep.tiling.count(loop);
  for (const Division& division : std::views::reverse(sweep.divisions)) {
    const Index part = segment % division.parts;
    segment /= division.parts;
    if (division.loop != loop) continue;
    const auto before = [&](Index number) {
      return std::min(ceil_div(count, division.unit) * number / division.parts * division.unit,
                      count);
    };
    return {before(part), before(part + 1) - before(part)};
  }
  return {0, count};
}

Index steps_of_segment(const Sweep& sweep, Index segment) {
  Index steps = 1;
  for (const Axis loop : sweep.tiling.order) steps *= tiles_of_segment(sweep, loop, segment).count;
  return steps;
}

Index parts_of_fold(const Sweep& sweep, const Task& task) {
  return part_of_fold(sweep, task, sweep.segments - 1) + 1;
}

Index part_of_fold(const Sweep& sweep, const Task& task, Index segment) {
  Index part = 0;
  Index stride = 1;
  for (const Division& division : std::views::reverse(sweep.divisions)) {
    if (sweep.tiling.moves(task.folded, division.loop)) {
      part += segment % division.parts * stride;
      stride *= division.parts;
    }
    segment /= division.parts;
  }
  return part;
}

}  // namespace headrace

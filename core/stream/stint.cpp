#include "core/stream/stint.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <ranges>

#include "core/base/error.hpp"
#include "core/plan/estimate.hpp"
#include "core/plan/tiling.hpp"

namespace headrace {
namespace {

/// The spans that go on for as long as the loop does, unlike those of a part joined on before.
std::vector<Span*> growing_spans(Sweep& sweep, Axis loop) {
  std::vector<Span*> spans;
  const Index extent = sweep.tiling.grid[loop];
  const auto add = [&](Region& region) {
    for (Span& span : region) {
      if (span.loop == loop && span.active(extent).last() > extent / 2) spans.push_back(&span);
    }
  };
  for (Tile& tile : sweep.tiles) add(tile.region);
  for (Task& task : sweep.tasks) {
    for (TileUse& use : task.inputs) add(use.region);
    add(task.domain);
    add(task.folded);
  }
  return spans;
}

/// A strand by itself, in the graph of a moment, as yet untiled.
Stint twin_stint(const Stint& stint, const Strand& strand, const Timeline& timeline,
                 const Timeline::Moment& moment) {
  StoredNodes stored;
  for (const auto& [node, storage] : stint.stored) stored.emplace(moment.twins.at(node), storage);
  const std::optional<Sweep> sweep =
      lower({{moment.twins.at(strand.root.node), strand.root.destinations}}, stored);
  const std::optional<Axis> loop = sweep ? loop_along(*sweep, moment.twins.at(strand.growing),
                                                      timeline.courses().at(strand.growing).axis)
                                         : std::nullopt;
  if (!sweep || !loop) throw Error(ErrorKind::internal, "a sweep has lost its endless loop");
  return {.sweep = *sweep, .loop = loop, .strands = {strand}};
}

/// Takes the excess of a moment off the far end of every span, and returns those.
std::vector<Span*> cut_to_length(Stint& twin, const Timeline& timeline,
                                 const Timeline::Moment& moment) {
  const Index excess = timeline.growth(twin.strands.front().growing, moment.excess);
  std::vector<Span*> spans = growing_spans(twin.sweep, twin.loop.value_or(0));
  for (Span* span : spans) span->max -= excess * span->scale / span->divisor;
  return spans;
}

}  // namespace

Hull Stint::hull(const Tile& tile, const Stored& array, const Range& range) const {
  Box step = whole_box(sweep.tiling.grid);
  if (loop) step[*loop] = range;
  return {array.layout, box_at(tile.region, step)};
}

Hull Stint::hull_from(const Tile& tile, const Stored& array, Index start) const {
  return hull(tile, array, {start, loop ? sweep.tiling.grid[*loop] - start : 0});
}

void Stint::set_stride(Index indices, const Limits& limits) {
  constexpr Index kStepsInLeg = 4;  // so that its stages overlap, if each is worth a step
  constexpr Index kWorthAStep = kMiB;
  stride = indices;
  Limits used = limits;
  used.streams = sweep.streams;
  const Estimate planned = sweep.estimate;
  Tiling& tiling = sweep.tiling;
  const auto resize = [&](Axis axis, Index length) {
    tiling.tile[axis] = std::min(length, tiling.grid[axis]);
    assess(sweep, used);
    return fits(sweep.estimate, used) && sweep.estimate.device_bytes <= planned.device_bytes &&
           sweep.estimate.largest_tile_bytes <= planned.largest_tile_bytes;
  };
  const Axis along = loop.value_or(0);
  resize(along, std::min(tiling.tile[along], stride));
  // The room that this frees goes to the other loops.
  for (const Axis other : std::views::reverse(tiling.order)) {
    while (other != along && tiling.count(other) > 1) {
      const Index length = tiling.tile[other];
      if (resize(other, 2 * length)) continue;
      resize(other, length);
      break;
    }
  }
  while (tiling.tile[along] > ceil_div(stride, kStepsInLeg) &&
         sweep.estimate.largest_tile_bytes >= 2 * kWorthAStep) {
    resize(along, ceil_div(tiling.tile[along], 2));
  }
}

std::optional<Axis> loop_along(const Sweep& sweep, const Node* growing, Axis axis) {
  const Shape& grid = sweep.tiling.grid;
  const auto found = std::ranges::find(grid, growing->shape[axis]);
  if (found == grid.end()) return std::nullopt;
  return found - grid.begin();
}

Index settled_length(const Stint& stint, const Timeline& timeline, const Timeline::Moment& moment) {
  Index length = std::numeric_limits<Index>::max();
  for (const Strand& strand : stint.strands) {
    Stint twin = twin_stint(stint, strand, timeline, moment);
    for (const Span* span : cut_to_length(twin, timeline, moment)) {
      const Index room = ((span->max + 1) * span->divisor) - 1 - span->high;
      length = std::min(length, floor_div(room, span->scale) + 1);
    }
  }
  return std::max<Index>(length, 0);
}

Stint last_stint(const Stint& stint, const Strand& strand, const Timeline& timeline,
                 const Timeline::Moment& end, const Limits& limits) {
  Stint last = twin_stint(stint, strand, timeline, end);
  Sweep& sweep = last.sweep;
  sweep.segments = 1;
  choose_tiling(sweep, limits);
  last.set_stride(stint.stride, limits);
  if (!fits(sweep.estimate, limits)) {
    throw Error(ErrorKind::budget, "--device-memory {} is too small for the end of this stream",
                size_flag(limits.device_budget));
  }
  for (Task& task : sweep.tasks) {
    std::vector<Stored>& destinations = sweep.tiles[task.result].destinations;
    if (!strand.states || destinations.empty()) continue;
    task.partial_states = strand.states;
    destinations.clear();
  }
  cut_to_length(last, timeline, end);
  return last;
}

}  // namespace headrace

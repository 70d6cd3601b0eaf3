#include "core/plan/grain.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <numeric>

namespace headrace {
namespace {

/// Makes each loop's unit a multiple of the length over which the region moves by whole `chunks`.
void align(Shape& units, const Region& region, const Shape& chunks, const Shape& grid) {
  for (Axis axis = 0; axis < chunks.size(); ++axis) {
    const Span& span = region[axis];
    if (!span.loop || chunks[axis] == 1) continue;
    const Index extent = grid[*span.loop];
    const Index length = chunks[axis] * span.divisor;
    Index& unit = units[*span.loop];
    const Index period = length / std::gcd(length, std::abs(span.scale));
    const Index factor = period / std::gcd(period, unit);
    unit = factor > extent / unit ? extent : unit * factor;
  }
}

}  // namespace

Grain::Grain(const Sweep& sweep) : required_(sweep.tiling.grid.size(), 1) {
  const Shape& grid = sweep.tiling.grid;
  const Tile* largest = nullptr;
  Index most = 0;
  for (const Tile& tile : sweep.tiles) {
    for (const Stored& destination : tile.destinations) {
      align(required_, tile.region, destination.layout.chunks, grid);
      align(required_, tile.region, destination.layout.shards, grid);
    }
    const Index bytes = most_elements(tile.region, grid) * size_of(tile.dtype);
    if (!tile.source || tile.source->layout.is_flat() || bytes <= most) continue;
    most = bytes;
    largest = &tile;
  }
  preferred_ = required_;
  if (largest != nullptr && largest->source) {
    align(preferred_, largest->region, largest->source->layout.chunks, grid);
  }
}

Index Grain::part(Axis loop, Index length, Index parts, Index largest_unit) const {
  const bool is_coarse_enough = ceil_div(length, preferred_[loop]) >= parts;
  const Index grain = is_coarse_enough ? preferred_[loop] : required_[loop];
  const Index grains = ceil_div(ceil_div(length, grain), parts);
  const auto unit = static_cast<Index>(std::bit_floor(static_cast<std::size_t>(grains / 16)));
  return std::min(round_up(grains, std::clamp<Index>(unit, 1, largest_unit)) * grain, length);
}

double decoded_share(const Region& region, const Layout& layout, const Tiling& tiling) {
  constexpr Index kSamples = 8;
  double share = 1;
  for (Axis axis = 0; axis < region.size(); ++axis) {
    const Span& span = region[axis];
    const Index chunk = layout.chunk(axis);
    if (chunk == 1) continue;
    const Index count = span.loop ? tiling.count(*span.loop) : 1;
    const Index first = std::max<Index>((count - kSamples) / 2, 0);
    Index held = 0;
    Index decoded = 0;
    for (Index i = first; i < std::min(first + kSamples, count); ++i) {
      const Range range = span.at(span.loop ? tiling.range(*span.loop, i) : Range{});
      if (range.count == 0) continue;
      const Index spanned = floor_div(range.last(), chunk) - floor_div(range.start, chunk) + 1;
      held += range.count;
      decoded += std::min(spanned, range.count) * chunk;
    }
    if (held > 0) share *= static_cast<double>(decoded) / static_cast<double>(held);
  }
  return share;
}

}  // namespace headrace

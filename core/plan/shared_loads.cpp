#include "core/plan/shared_loads.hpp"

#include <algorithm>
#include <array>

namespace headrace {
namespace {

/// Whether `host` now holds all that `guest` does.
bool absorb(Tile& host, const Tile& guest) {
  if (host.source != guest.source) return false;
  if (contains(host.region, guest.region)) return true;
  const auto both =
      contains(guest.region, host.region) ? guest.region : united(host.region, guest.region);
  if (both) host.region = *both;
  return both.has_value();
}

/// The task that fills a new tile with a region of another.
Task copy_of(std::size_t from, const Region& region, std::vector<Tile>& tiles) {
  const Tile part{tiles[from].dtype, region, tiles[from].order};
  tiles.push_back(part);
  return {.spec = {.chain = {{Operand{}, part.dtype}}},
          .inputs = {{from, identity_map(region.size()), region}},
          .domain = region,
          .result = tiles.size() - 1};
}

}  // namespace

void share_loads(Sweep& sweep, const std::set<std::size_t>& exact) {
  std::vector<Tile> kept;
  std::vector<std::size_t> number_of(sweep.tiles.size());
  for (std::size_t tile = 0; tile < sweep.tiles.size(); ++tile) {
    const Tile& guest = sweep.tiles[tile];
    std::size_t& host = number_of[tile] = guest.source ? 0 : kept.size();
    while (host < kept.size() && !absorb(kept[host], guest)) ++host;
    if (host == kept.size()) kept.push_back(guest);
  }

  std::vector<Task> tasks;
  for (const std::size_t tile : exact) {
    const Region& region = sweep.tiles[tile].region;
    if (kept[number_of[tile]].region == region) continue;
    number_of[tile] = tasks.emplace_back(copy_of(number_of[tile], region, kept)).result;
  }
  for (Task& task : sweep.tasks) {
    task.result = number_of[task.result];
    for (TileUse& use : task.inputs) use.tile = number_of[use.tile];
    tasks.push_back(std::move(task));
  }
  sweep.tiles = std::move(kept);
  sweep.tasks = std::move(tasks);
}

LoopSet separating_loops(const Sweep& sweep) {
  LoopSet loops;
  for (const Tile& tile : sweep.tiles) {
    if (!tile.source) continue;
    const Tile& first = *std::ranges::find(sweep.tiles, tile.source, &Tile::source);
    for (Axis axis = 0; axis < tile.region.size(); ++axis) {
      const std::array both{first.region[axis].loop, tile.region[axis].loop};
      for (const std::optional<Axis>& loop : both) {
        if (loop && both[0] != both[1]) loops.set(*loop);
      }
    }
  }
  return loops;
}

}  // namespace headrace

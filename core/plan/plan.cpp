#include "core/plan/plan.hpp"

#include <algorithm>

namespace headrace {

Index Tiling::steps(const std::vector<Axis>& loops) const {
  Index steps = 1;
  for (const Axis loop : loops) steps *= count(loop);
  return steps;
}

bool Tiling::moves(const Region& region, Axis loop) const {
  return tile[loop] < grid[loop] &&
         std::ranges::any_of(region, [loop](const Span& span) { return span.loop == loop; });
}

std::optional<Axis> Tiling::outer_loop() const {
  const auto found = std::ranges::find_if(order, [this](Axis loop) { return count(loop) > 1; });
  if (found == order.end()) return std::nullopt;
  return *found;
}

std::vector<Axis> Tiling::interleaved_loops(const Task& task, const Region& result) const {
  std::vector<Axis> loops;
  bool folding = false;
  for (const Axis loop : order) {
    if (folding && moves(result, loop)) loops.push_back(loop);
    folding = folding || moves(task.folded, loop);
  }
  return loops;
}

std::vector<Axis> Tiling::recurring_loops(const Region& region) const {
  std::vector<Axis> loops;
  bool repeating = false;
  for (const Axis loop : order) {
    if (!moves(region, loop)) {
      repeating = repeating || count(loop) > 1;
    } else if (repeating) {
      loops.push_back(loop);
    }
  }
  return loops;
}

double Sweep::whole_bytes(const Tile& tile) const {
  return static_cast<double>(most_elements(tile.region, tiling.grid)) *
         static_cast<double>(size_of(tile.dtype));
}

std::vector<const Stored*> Sweep::storage() const {
  std::vector<const Stored*> all;
  for (const Tile& tile : tiles) {
    if (tile.source) all.push_back(&*tile.source);
    for (const Stored& destination : tile.destinations) all.push_back(&destination);
  }
  for (const Task& task : tasks) {
    if (task.partial_states) all.push_back(&*task.partial_states);
  }
  return all;
}

std::vector<const Sweep*> Plan::sweeps() const {
  std::vector<const Sweep*> all;
  for (const Pass& pass : passes) {
    all.push_back(&pass.sweep);
    for (const Sweep& sweep : pass.closing) all.push_back(&sweep);
  }
  return all;
}

}  // namespace headrace

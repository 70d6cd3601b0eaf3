#include "core/plan/loop_order.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace headrace {
namespace {

constexpr Index kOutermost = std::numeric_limits<Index>::max();

bool spans(const Region& region, Axis loop) {
  return std::ranges::any_of(region, [loop](const Span& span) { return span.loop == loop; });
}

bool is_folded(const Sweep& sweep, Axis loop) {
  return std::ranges::any_of(sweep.tasks,
                             [loop](const Task& task) { return spans(task.folded, loop); });
}

/// The loops in the order in which they lie in the largest file.
AxisOrder file_order(const Sweep& sweep) {
  Strides strides(sweep.tiling.grid.size(), kOutermost);
  double largest = 0;
  for (const Tile& tile : sweep.tiles) {
    const double bytes = sweep.whole_bytes(tile);
    if ((!tile.source && tile.destinations.empty()) || bytes <= largest) continue;
    largest = bytes;
    const Layout& layout = (tile.source ? *tile.source : tile.destinations.front()).layout;
    std::ranges::fill(strides, kOutermost);
    for (Axis axis = 0; axis < tile.region.size(); ++axis) {
      if (const auto loop = tile.region[axis].loop) strides[*loop] = layout.strides[axis];
    }
  }
  return order_of(strides);
}

}  // namespace

std::vector<AxisOrder> loop_orders(const Sweep& sweep) {
  std::vector<AxisOrder> orders{file_order(sweep)};
  if (sweep.kept) {
    std::ranges::stable_sort(orders.front(), {}, [&](Axis loop) {
      return std::pair{is_folded(sweep, loop), !spans(sweep.tiles[*sweep.kept].region, loop)};
    });
    return orders;
  }
  for (const Task& task : sweep.tasks) {
    AxisOrder order = orders.front();
    std::ranges::stable_partition(order, [&](Axis loop) { return !spans(task.folded, loop); });
    if (std::ranges::find(orders, order) == orders.end()) orders.push_back(std::move(order));
  }
  return orders;
}

bool may_be_kept(const Sweep& sweep, const Tile& tile) {
  bool follows_a_fold = false;
  bool comes_again = false;
  for (Axis loop = 0; loop < sweep.tiling.grid.size(); ++loop) {
    if (sweep.tiling.grid[loop] == 1) continue;
    follows_a_fold = follows_a_fold || (spans(tile.region, loop) && is_folded(sweep, loop));
    comes_again = comes_again || (!spans(tile.region, loop) && !is_folded(sweep, loop));
  }
  return tile.source && follows_a_fold && comes_again;
}

}  // namespace headrace

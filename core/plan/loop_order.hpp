#pragma once

#include <vector>

#include "core/plan/plan.hpp"

namespace headrace {

/// The orders worth trying: the largest file's, and for each fold the order that needs only one
/// tile of its state. A sweep that keeps a tile has the one order in which that is smallest.
std::vector<AxisOrder> loop_orders(const Sweep& sweep);

/// Whether the tile is loaded along a fold, and needed again for other parts of the result, as
/// either factor of a product is.
bool may_be_kept(const Sweep& sweep, const Tile& tile);

}  // namespace headrace

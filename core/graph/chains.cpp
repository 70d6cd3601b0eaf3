#include <algorithm>
#include <set>

#include "core/graph/graph.hpp"

namespace headrace {
namespace {

void add_leaves(const Node* node, std::set<const Node*>& seen, std::vector<const Node*>& leaves) {
  if (node->as<Constant>() != nullptr || !seen.insert(node).second) return;
  if (!node->is_elementwise()) {
    leaves.push_back(node);
    return;
  }
  for (const Node* input : node->inputs) add_leaves(input, seen, leaves);
}

/// The strides of a leaf in its file or, if it is computed, in its tile.
Strides strides_of(const Node* leaf) {
  const auto* view = leaf->as<View>();
  const Node* array = view != nullptr ? leaf->inputs[0] : leaf;
  const auto* source = array->as<Source>();
  const Layout layout =
      source != nullptr ? source->layout : Layout::c_order(array->dtype, array->shape);
  return (view != nullptr ? viewed(layout, view->map, leaf->shape) : layout).strides;
}

}  // namespace

std::vector<const Node*> chain_leaves(const Node* chain) {
  std::set<const Node*> seen;
  std::vector<const Node*> leaves;
  add_leaves(chain, seen, leaves);
  return leaves;
}

AxisOrder memory_order(const Node* chain) {
  AxisOrder order = c_order(chain->rank());
  AxisOrder long_axes = order;
  std::erase_if(long_axes, [&](Axis axis) { return chain->shape[axis] == 1; });
  for (const Node* leaf : chain_leaves(chain)) {
    const Strides strides = strides_of(leaf);
    if (std::ranges::any_of(long_axes, [&](Axis axis) { return strides[axis] == 0; })) continue;
    // Axes of extent 1 stay where they are.
    auto place = long_axes.begin();
    for (const Axis axis : order_of(strides)) {
      if (chain->shape[axis] != 1) order[*place++] = axis;
    }
    break;
  }
  return order;
}

}  // namespace headrace

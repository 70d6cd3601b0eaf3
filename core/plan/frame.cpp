#include "core/plan/frame.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace headrace {
namespace {

/// A chain's axes in the order of the first array that it reads along all of them.
AxisOrder natural_order(const Node* chain) {
  const auto is_long = [&](Axis axis) { return chain->shape[axis] > 1; };
  for (const Node* leaf : chain_leaves(chain)) {
    const auto* view = leaf->as<View>();
    if (view == nullptr) break;
    AxisOrder order;
    for (const AxisSource& source : view->map) {
      if (source.axis) order.push_back(*source.axis);
    }
    if (std::ssize(order) == std::ranges::count_if(c_order(chain->rank()), is_long)) return order;
  }
  return c_order(chain->rank());
}

}  // namespace

Frame::Frame(const Node* root, LoopSet dropped) : result(root->rank()), dropped_(dropped) {
  std::ranges::transform(root->shape, result.begin(), Span::whole);
  const auto* application = root->as<Application>();
  const Signature signature = application != nullptr ? application->op->signature() : Signature{};
  std::set<Axis> placed(signature.whole_axes.begin(), signature.whole_axes.end());
  const auto place = [&](Axis axis) {
    if (placed.insert(axis).second) result[axis] = add_loop(root->shape[axis]);
  };
  for (std::size_t input = 0; input < signature.rules.size() && signature.state_bytes > 0;
       ++input) {
    for (const Axis axis : natural_order(root->inputs[input])) {
      const AxisRule& rule = signature.rules[input][axis];
      if (rule.kind == AxisRule::Kind::follow) place(rule.axis);
      if (rule.kind == AxisRule::Kind::fold && !folds.contains(rule.axis)) {
        folds[rule.axis] = add_loop(root->inputs[input]->shape[axis]);
      }
    }
  }
  for (const Axis axis : natural_order(root)) place(axis);
}

Span Frame::add_loop(Index extent) {
  if (extent == 1 || std::exchange(dropped_, dropped_ >> 1U)[0]) return Span::whole(extent);
  grid.push_back(extent);
  return Span::along(grid.size() - 1, extent);
}

}  // namespace headrace

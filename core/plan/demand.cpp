#include "core/plan/demand.hpp"

#include <algorithm>
#include <cstdlib>

namespace headrace {
namespace {

using RuleKind = AxisRule::Kind;

/// Only loads can fill a tile past an edge. A kernel keeps that up if it follows its inputs there,
/// and sees no border of its own in the tile's middle.
bool can_wrap(const Node* node, Axis axis, const Span& span) {
  const bool goes_round = span.min == 0 && span.max == node->shape[axis] - 1 && span.step == 1;
  bool is_followed = false;
  for (const auto& rules : node->as<Application>()->op->signature().rules) {
    for (const AxisRule& rule : rules) {
      if (rule.kind != RuleKind::follow || rule.axis != axis) continue;
      if (rule.halo > 0 && !(rule.wraps && goes_round)) return false;
      is_followed = true;
    }
  }
  return is_followed;
}

}  // namespace

Region computed_region(const Node* node, Region wanted) {
  const auto* application = node->as<Application>();
  if (application == nullptr) return wanted;
  const Signature& signature = application->op->signature();
  for (Axis axis = 0; axis < node->rank(); ++axis) {
    if (wanted[axis].wraps && !can_wrap(node, axis, wanted[axis])) throw Unfusable{};
  }
  for (const Axis axis : signature.whole_axes) {
    if (wanted[axis].wraps) throw Unfusable{};
    wanted[axis] = Span::whole(node->shape[axis]);
  }
  for (const auto& rules : signature.rules) {
    for (const AxisRule& rule : rules) {
      if (rule.halo > 0) wanted[rule.axis].step = 1;
    }
  }
  return wanted;
}

Region needed_region(const Node* node, std::size_t input, const Region& result,
                     std::map<Axis, Span>& folds) {
  const Shape& shape = node->inputs[input]->shape;
  const std::vector<AxisRule>& rules = node->as<Application>()->op->signature().rules[input];
  Region needed;
  for (Axis axis = 0; axis < shape.size(); ++axis) {
    const AxisRule& rule = rules[axis];
    Span& span = needed.emplace_back(Span::whole(shape[axis]));
    if (rule.kind == RuleKind::fold) {
      span = folds.try_emplace(rule.axis, span).first->second;
    } else if (rule.kind == RuleKind::follow) {
      span = result[rule.axis];
      if (rule.halo > 0) span = span.grown(rule.halo, rule.wraps, shape[axis]);
    } else if (rule.kind == RuleKind::part) {
      span = result[rule.axis].part(rule.start, shape[axis]);
      // No step needs this input, so one element stands in for it.
      if (span.min > span.max) return Region(shape.size(), Span::whole(1));
    }
  }
  return needed;
}

Region viewed_region(const Region& region, const AxisMap& map) {
  Region viewed;
  for (const auto& [axis, offset, step] : map) {
    if (axis && region[*axis].divisor > 1 && std::abs(step) > 1) throw Unfusable{};
    viewed.push_back(axis ? region[*axis].mapped(offset, step) : Span::whole(1).mapped(offset, 1));
  }
  return viewed;
}

}  // namespace headrace

#include "core/plan/regrouping.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

namespace headrace {
namespace {

/// The elements that one index of a group's first axis stands for.
Index row_of(const std::vector<Axis>& group, const Shape& shape) {
  Index elements = 1;
  for (std::size_t i = 1; i < group.size(); ++i) elements *= shape[group[i]];
  return elements;
}

std::vector<Axis> long_axes(const Shape& shape) {
  std::vector<Axis> axes = c_order(shape.size());
  std::erase_if(axes, [&](Axis axis) { return shape[axis] == 1; });
  return axes;
}

}  // namespace

Regrouping::Regrouping(Shape from, Shape to) : from_(std::move(from)), to_(std::move(to)) {
  // From the innermost axes out, so that a stream's partial last row only lengthens the outermost.
  std::vector<Axis> old_axes = long_axes(from_);
  std::vector<Axis> new_axes = long_axes(to_);
  const auto take = [](const Shape& shape, std::vector<Axis>& rest, std::vector<Axis>& taken) {
    taken.insert(taken.begin(), rest.back());
    rest.pop_back();
    return shape[taken.front()];
  };
  while (!old_axes.empty() && !new_axes.empty()) {
    Group& group = groups_.emplace_back();
    Index left = take(from_, old_axes, group.from);
    Index right = take(to_, new_axes, group.to);
    while (left != right && !(old_axes.empty() && new_axes.empty())) {
      if (old_axes.empty() || (right < left && !new_axes.empty())) {
        right *= take(to_, new_axes, group.to);
      } else {
        left *= take(from_, old_axes, group.from);
      }
    }
  }
}

std::optional<Region> Regrouping::needed(const Region& wanted) const {
  Region region(from_.size());
  std::ranges::transform(from_, region.begin(), Span::whole);
  auto wrapping = std::ranges::count_if(wanted, &Span::wraps);
  for (const auto& [from, to] : groups_) {
    const Span& span = wanted[to.front()];
    const bool is_kept = from.size() == 1 && to.size() == 1;
    const auto rows = is_kept ? span : span.regrouped(row_of(to, to_), row_of(from, from_));
    if (!rows) return std::nullopt;
    region[from.front()] = *rows;
    if (is_kept && span.wraps) --wrapping;
  }
  if (wrapping > 0) return std::nullopt;
  return region;
}

Regrouping::Place Regrouping::place(const Region& region, const Box& step) const {
  const Box wanted = box_at(region, step);
  const Box held = box_at(needed(region).value_or(Region{}), step);
  const Strides tile = c_strides(shape_of(held));
  Place place{.strides = Strides(wanted.size(), 0)};
  for (const auto& [from, to] : groups_) {
    // Only an axis that the reshape keeps can be held with a step, and then as it is wanted.
    if (from.size() == 1 && to.size() == 1) {
      place.strides[to.front()] = tile[from.front()];
      continue;
    }
    Index stride = tile[from.back()];
    for (const Axis axis : std::views::reverse(to)) {
      place.offset += wanted[axis].start * stride;
      place.strides[axis] = wanted[axis].step * stride;
      stride *= to_[axis];
    }
    place.offset -= held[from.front()].start * tile[from.front()];
  }
  return place;
}

}  // namespace headrace

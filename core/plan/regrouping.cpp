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

}  // namespace

Regrouping::Regrouping(Shape from, Shape to) : from_(std::move(from)), to_(std::move(to)) {
  Axis next_from = 0;
  Axis next_to = 0;
  const auto take = [](const Shape& shape, Axis& next, std::vector<Axis>& axes) {
    while (shape[next] == 1) ++next;
    axes.push_back(next);
    return shape[next++];
  };
  for (Index left = 1, right = 1; left < volume(from_);) {
    Group& group = groups_.emplace_back();
    left *= take(from_, next_from, group.from);
    while (left != right) {
      if (right < left) {
        right *= take(to_, next_to, group.to);
      } else {
        left *= take(from_, next_from, group.from);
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

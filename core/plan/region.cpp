#include "core/plan/region.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <tuple>
#include <utility>

namespace headrace {
namespace {

bool move_together(const Span& a, const Span& b) {
  return a.loop == b.loop && a.scale == b.scale && a.divisor == b.divisor;
}

bool on_lattice(const Span& outer, const Span& inner) {
  return inner.step % outer.step == 0 && (inner.low - outer.low) % outer.step == 0;
}

bool contains(const Span& outer, const Span& inner) {
  if (outer == inner) return true;
  const bool wraps_alike =
      outer.wraps && outer.min == inner.min && outer.max == inner.max && outer.step == inner.step;
  if ((inner.wraps && !wraps_alike) || !on_lattice(outer, inner)) return false;
  if (inner.min < outer.min || inner.max > outer.max) return false;
  if (!outer.loop && !inner.wraps) return outer.low <= inner.min && outer.high >= inner.max;
  return move_together(outer, inner) && outer.low <= inner.low && outer.high >= inner.high;
}

bool are_near(const Span& a, const Span& b) {
  constexpr Index kFarthest = 16;
  if (a == b) return true;
  if (a.loop && a.loop == b.loop && a.step == b.step && (contains(a, b) || contains(b, a)))
    return true;
  if (!move_together(a, b) || a.wraps || b.wraps) return false;
  const Index apart = std::max(std::abs(a.low - b.low), std::abs(a.high - b.high));
  return a.step == b.step && on_lattice(a, b) && apart <= kFarthest * a.step &&
         2 * apart <= a.max - a.min;
}

/// The runs of `range` that lie within the span's ends, each with its place in the range.
std::vector<std::pair<Range, Index>> runs_of(const Span& span, const Range& range) {
  if (!span.wraps) return {{range, 0}};
  const Index period = ((span.max - span.min) / span.step) + 1;
  std::vector<std::pair<Range, Index>> runs;
  for (Index done = 0; done < range.count; done += runs.back().first.count) {
    const Index position = ((range.start - span.min) / span.step) + done;
    const Index phase = ((position % period) + period) % period;
    const Index count = std::min(period - phase, range.count - done);
    runs.emplace_back(Range{span.min + (phase * span.step), count, span.step}, done);
  }
  return runs;
}

}  // namespace

Span Span::mapped(Index offset, Index factor) const {
  const auto image = [&](Index origin, Index a, Index b) {
    return std::pair{origin + (factor * (factor < 0 ? b : a)),
                     origin + (factor * (factor < 0 ? a : b))};
  };
  Span span = *this;
  span.scale *= factor;
  span.step *= std::abs(factor);
  // Negated, a quotient that is rounded down must round up.
  const Index shift = (offset * divisor) + (factor < 0 ? divisor - 1 : 0);
  std::tie(span.low, span.high) = image(shift, low, high);
  std::tie(span.min, span.max) = image(offset, min, max);
  return span;
}

Span Span::grown(Index halo, bool wrapping, Index extent) const {
  return {.loop = loop,
          .scale = scale,
          .low = low - (halo * divisor),
          .high = high + (halo * divisor),
          .min = wrapping ? 0 : std::max<Index>(min - halo, 0),
          .max = wrapping ? extent - 1 : std::min(max + halo, extent - 1),
          .wraps = wrapping,
          .divisor = divisor};
}

Span Span::part(Index start, Index extent) const {
  Span span = mapped(-start, 1);
  if (span.min < 0) span.min += round_up(-span.min, step);
  if (span.max >= extent) span.max -= round_up(span.max - extent + 1, step);
  if (!loop) std::tie(span.low, span.high) = std::pair{span.min, span.max};
  return span;
}

std::optional<Span> Span::regrouped(Index row, Index new_row) const {
  const Index times = row / std::gcd(row, new_row);
  const Index over = new_row / std::gcd(row, new_row);
  if (wraps || (divisor > 1 && times > 1)) return std::nullopt;
  const auto end_of = [times](Index index) { return ((index + 1) * times) - 1; };
  Span span{.min = min * times / over, .max = end_of(max) / over};
  span.loop = loop;
  span.scale = scale * times;
  span.low = loop ? low * times : span.min;
  span.high = loop ? end_of(high) : span.max;
  span.divisor = loop ? divisor * over : 1;
  return span;
}

Range Span::at(const Range& covered) const {
  Index first = floor_div(low + (scale * (scale < 0 ? covered.last() : covered.start)), divisor);
  Index last = floor_div(high + (scale * (scale < 0 ? covered.start : covered.last())), divisor);
  if (!wraps) {
    first = std::max(first, min);
    last = std::min(last, max);
  }
  return {first, last < first ? 0 : ((last - first) / step) + 1, step};
}

Index Span::most_indices(Index covered) const {
  const Index reach = ceil_div(high - low + (std::abs(scale) * (covered - 1)), divisor);
  return ((wraps ? reach : std::min(reach, max - min)) / step) + 1;
}

Range Span::active(Index extent) const {
  if (wraps || !loop) return {0, extent};
  const Index least = (min * divisor) - high;  // of scale × the loop's index
  const Index most = ((max + 1) * divisor) - 1 - low;
  const Index size = std::abs(scale);
  const Index first = std::clamp<Index>(-floor_div(scale < 0 ? most : -least, size), 0, extent - 1);
  const Index last = std::clamp(floor_div(scale < 0 ? -least : most, size), first, extent - 1);
  return {first, last - first + 1};
}

Box box_at(const Region& region, const Box& step) {
  Box box;
  box.reserve(region.size());
  for (const Span& span : region) box.push_back(span.at(span.loop ? step[*span.loop] : Range{}));
  return box;
}

Shape largest_shape(const Region& region, const Shape& tile) {
  Shape shape;
  shape.reserve(region.size());
  for (const Span& span : region)
    shape.push_back(span.most_indices(span.loop ? tile[*span.loop] : 1));
  return shape;
}

Index most_elements(const Region& region, const Shape& tile) {
  // Halos that wrap can multiply past any array's size.
  Index elements = 1;
  for (const Span& span : region) {
    const Index count = span.most_indices(span.loop ? tile[*span.loop] : 1);
    elements = count > kMaxElements / elements ? kMaxElements : elements * count;
  }
  return elements;
}

bool contains(const Region& outer, const Region& inner) {
  return std::ranges::equal(outer, inner,
                            [](const Span& a, const Span& b) { return contains(a, b); });
}

std::optional<Region> united(const Region& a, const Region& b) {
  if (!std::ranges::equal(a, b, are_near)) return std::nullopt;
  Region both = a;
  for (Axis axis = 0; axis < both.size(); ++axis) {
    Span& span = both[axis];
    span.low = std::min(span.low, b[axis].low);
    span.high = std::max(span.high, b[axis].high);
    span.min = std::min(span.min, b[axis].min);
    span.max = std::max(span.max, b[axis].max);
    span.wraps = span.wraps || b[axis].wraps;
  }
  return both;
}

std::vector<BoxPart> unwrapped(const Region& region, const Box& box) {
  std::vector<BoxPart> parts(1);
  for (Axis axis = 0; axis < box.size(); ++axis) {
    const auto runs = runs_of(region[axis], box[axis]);
    for (const BoxPart& part : std::exchange(parts, {})) {
      for (const auto& [range, at] : runs) {
        BoxPart& longer = parts.emplace_back(part);
        longer.box.push_back(range);
        longer.corner.push_back(at);
      }
    }
  }
  return parts;
}

}  // namespace headrace

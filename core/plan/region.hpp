#pragma once

#include <bitset>
#include <optional>
#include <vector>

#include "core/array/axis_map.hpp"
#include "core/array/cells.hpp"

namespace headrace {

/// The indices along one axis that a step needs, as a function of the step's box of the grid.
/// Where the step covers a to b of `loop`, they run from low + scale × a to high + scale × b (a and
/// b trade places if scale is negative), both over `divisor` and rounded down, `step` apart. At
/// `min` and `max` they stop, which may leave none, or wrap round.
struct Span {
  std::optional<Axis> loop;
  Index scale = 0;
  Index low = 0;
  Index high = 0;
  Index step = 1;
  Index min = 0;
  Index max = 0;
  bool wraps = false;
  Index divisor = 1;  // above 1 only with a step of 1

  static Span whole(Index extent) { return {.high = extent - 1, .max = extent - 1}; }
  static Span along(Axis loop, Index extent) {
    return extent == 1 ? whole(1) : Span{.loop = loop, .scale = 1, .max = extent - 1};
  }

  /// Of the array whose index is offset + factor × this one's.
  [[nodiscard]] Span mapped(Index offset, Index factor) const;
  /// With `halo` more on each side, on an axis of `extent`.
  [[nodiscard]] Span grown(Index halo, bool wrapping, Index extent) const;
  /// Of the array that holds `extent` of this axis's indices, from `start`.
  [[nodiscard]] Span part(Index start, Index extent) const;
  /// Of the same elements in rows of `new_row`, where each index now is a row of `row`.
  [[nodiscard]] std::optional<Span> regrouped(Index row, Index new_row) const;

  /// When its loop covers `covered`. A span that wraps gives indices past its ends.
  [[nodiscard]] Range at(const Range& covered) const;
  [[nodiscard]] Index most_indices(Index covered) const;
  /// The indices of its loop, which has `extent`, at which it is not empty.
  [[nodiscard]] Range active(Index extent) const;
  [[nodiscard]] bool is_one_index() const { return !loop && low == high; }

  auto operator<=>(const Span&) const = default;
};

using LoopSet = std::bitset<4 * kMaxRank>;

/// A box for every step: a span for each axis of an array.
using Region = std::vector<Span>;

Box box_at(const Region& region, const Box& step);
/// The most indices along each axis of its box, where steps are at most `tile` in size.
Shape largest_shape(const Region& region, const Shape& tile);
Index most_elements(const Region& region, const Shape& tile);

/// Whether `outer`'s box holds `inner`'s at every step.
bool contains(const Region& outer, const Region& inner);
/// One region for two that are a few indices apart, as those of x[1:] and x[:-1] are.
std::optional<Region> united(const Region& a, const Region& b);

/// Cuts one of the region's boxes wherever it wraps, into parts that lie inside the array.
std::vector<BoxPart> unwrapped(const Region& region, const Box& box);

}  // namespace headrace

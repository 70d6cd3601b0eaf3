#include "core/array/cells.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <utility>

namespace headrace {

Index BoxPart::offset(const Strides& strides) const {
  return std::inner_product(corner.begin(), corner.end(), strides.begin(), Index{0});
}

Cells::Cells(Box box, const Shape& chunks, AxisOrder order, Index most)
    : box_(std::move(box)), order_(std::move(order)), cuts_(box_.size()) {
  for (const Axis axis : std::views::reverse(order_)) {
    const Range& range = box_[axis];
    const Index chunk = chunks.empty() ? 1 : chunks[axis];
    const Index origin = floor_div(range.start, chunk) * chunk;
    const Index unit = round_up(range.step, chunk);  // so that no cell is empty
    const Index units = ((range.last() - origin) / unit) + 1;
    const Index together = ceil_div(units, ceil_div(units, std::max<Index>(most, 1)));
    cuts_[axis] = {origin, together * unit, ceil_div(units, together)};
    count_ *= cuts_[axis].count;
    most /= units;
  }
}

BoxPart Cells::operator[](Index number) const {
  BoxPart cell{box_, std::vector<Index>(box_.size())};
  for (const Axis axis : std::views::reverse(order_)) {
    const auto [origin, length, count] = cuts_[axis];
    Range& range = cell.box[axis];
    const Index begin = origin + (number % count * length) - range.start;
    const Index first = ceil_div(std::max<Index>(begin, 0), range.step);
    range.count = std::min(ceil_div(begin + length, range.step), range.count) - first;
    range.start += first * range.step;
    cell.corner[axis] = first;
    number /= count;
  }
  return cell;
}

}  // namespace headrace

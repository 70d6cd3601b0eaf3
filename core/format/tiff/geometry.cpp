#include "core/format/tiff/geometry.hpp"

#include <algorithm>

namespace headrace::tiff {
namespace {

constexpr std::string_view kLetters = "SZYXS";
constexpr std::array kPageAxes{plane, depth, row, column, sample};

bool is_shown(const Geometry& geometry, PageAxis axis) {
  return geometry.extents[axis] > 1 || axis == row || axis == column;
}

}  // namespace

Shape Geometry::shape() const {
  Shape shown;
  for (const PageAxis axis : kPageAxes) {
    if (is_shown(*this, axis)) shown.push_back(extents[axis]);
  }
  return shown;
}

std::string Geometry::axes() const {
  std::string shown;
  for (const PageAxis axis : kPageAxes) {
    if (is_shown(*this, axis)) shown += kLetters[axis];
  }
  return shown;
}

PageIndex Geometry::piece(Index strip_rows) const {
  return tile.value_or(PageIndex{1, 1, strip_rows, extents[column], extents[sample]});
}

Index Geometry::piece_count(const PageIndex& piece) const {
  Index count = 1;
  for (const PageAxis axis : kPageAxes) count *= ceil_div(extents[axis], piece[axis]);
  return count;
}

Index Geometry::piece_number(const PageIndex& piece, const PageIndex& index) const {
  Index number = 0;
  for (const PageAxis axis : kPageAxes) {
    number = (number * ceil_div(extents[axis], piece[axis])) + index[axis];
  }
  return number;
}

std::optional<Placement> Placement::of(const Shape& shape, const Geometry& geometry) {
  Placement placement;
  placement.shape_ = shape;
  Axis left = shape.size();
  for (const PageAxis axis : {sample, column, row, depth, plane}) {
    const Index extent = geometry.extents[axis];
    while (extent > 1 && left > 0 && shape[left - 1] == 1) --left;
    if (is_shown(geometry, axis) && left > 0 && shape[left - 1] == extent) {
      placement.axes_[axis] = --left;
    } else if (extent > 1) {
      return std::nullopt;
    }
  }
  return placement;
}

Shape Placement::spread(const PageIndex& within, Shape outside) const {
  for (const PageAxis axis : kPageAxes) {
    if (axes_[axis]) outside[*axes_[axis]] = within[axis];
  }
  return outside;
}

std::string Placement::axes() const {
  std::string letters(shape_.size(), 'Q');
  for (const PageAxis axis : kPageAxes) {
    if (axes_[axis]) letters[*axes_[axis]] = kLetters[axis];
  }
  return letters;
}

Index Placement::page_of(const std::vector<Index>& chunk) const {
  Index page = 0;
  for (Axis axis = 0; axis < shape_.size(); ++axis) {
    if (std::ranges::count(axes_, std::optional(axis)) == 0) {
      page = (page * shape_[axis]) + chunk[axis];
    }
  }
  return page;
}

PageIndex Placement::within_page(const std::vector<Index>& chunk) const {
  PageIndex index{};
  for (const PageAxis axis : kPageAxes) {
    if (axes_[axis]) index[axis] = chunk[*axes_[axis]];
  }
  return index;
}

Index band_rows(const Geometry& geometry, Index bytes, Index unit) {
  const Index units = ceil_div(geometry.extents[row], unit);
  const Index unit_bytes = unit * geometry.row_elements() * size_of(geometry.dtype);
  const Index bands = ceil_div(units, std::max<Index>(bytes / unit_bytes, 1));
  return std::min(ceil_div(units, bands) * unit, geometry.extents[row]);
}

}  // namespace headrace::tiff

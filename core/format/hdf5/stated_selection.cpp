#include "core/format/hdf5/stated_selection.hpp"

#include <algorithm>
#include <array>

namespace headrace::hdf5 {
namespace {

/// Nothing where the numbers make no sense. One without an end is given no length.
std::optional<Pattern> pattern_of(hsize_t start, hsize_t stride, hsize_t count, hsize_t block) {
  constexpr auto kMost = static_cast<hsize_t>(kMaxElements);
  if (block == H5S_UNLIMITED) {
    count = H5S_UNLIMITED;
    stride = block = 1;
  }
  if (count == 1) stride = block;
  if (count == H5S_UNLIMITED) count = 0;
  if (start > kMost || block == 0 || stride < block || stride > kMost || count > kMost / stride) {
    return std::nullopt;
  }
  return Pattern{static_cast<Index>(start), static_cast<Index>(count * block),
                 static_cast<Index>(stride), static_cast<Index>(block)};
}

}  // namespace

StatedSelection::StatedSelection(const Object& owner, hid_t space)
    : is_all_(owner.check(H5Sget_select_type(space)) == H5S_SEL_ALL) {
  if (is_all_) return;
  const auto irregular = [&] {
    return Error(ErrorKind::input,
                 "{} maps an irregular selection; Headrace reads slices, and evenly spaced blocks",
                 owner.where());
  };
  if (H5Sis_regular_hyperslab(space) <= 0) throw irregular();
  std::array<hsize_t, H5S_MAX_RANK> start{};
  std::array<hsize_t, H5S_MAX_RANK> stride{};
  std::array<hsize_t, H5S_MAX_RANK> count{};
  std::array<hsize_t, H5S_MAX_RANK> block{};
  owner.check(
      H5Sget_regular_hyperslab(space, start.data(), stride.data(), count.data(), block.data()));
  const Axis rank = owner.check(H5Sget_simple_extent_ndims(space));
  for (Axis axis = 0; axis < rank; ++axis) {
    const auto pattern = pattern_of(start.at(axis), stride[axis], count[axis], block[axis]);
    if (!pattern) throw irregular();
    patterns_.push_back(*pattern);
    if (count[axis] == H5S_UNLIMITED || block[axis] == H5S_UNLIMITED) open_axis_ = axis;
  }
}

Selection StatedSelection::within(const Shape& shape) const {
  Selection selection = patterns_;
  if (is_all_) {
    for (const Index extent : shape) selection.push_back({.length = extent});
  }
  if (open_axis_ && *open_axis_ < shape.size()) {
    Pattern& open = selection[*open_axis_];
    open.length = open.count_below(shape[*open_axis_]);
  }
  return selection;
}

}  // namespace headrace::hdf5

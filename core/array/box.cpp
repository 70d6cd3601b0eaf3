#include "core/array/box.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <numeric>

#include "core/array/too_many_elements.hpp"

namespace headrace {

Index volume(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), Index{1}, std::multiplies{});
}

void check_shape(const Shape& shape) {
  if (shape.size() > kMaxRank) {
    throw Error(ErrorKind::invalid, "an array of {} dimensions is past the limit of {}",
                shape.size(), kMaxRank);
  }
  Index elements = 1;
  for (const Index extent : shape) {
    if (extent < 0) {
      throw Error(ErrorKind::invalid, "the shape {} has a negative extent", to_string(shape));
    }
    if (extent > kMaxElements / elements) {
      throw TooManyElements(fmt::format("the shape {} is past", to_string(shape)));
    }
    elements *= std::max<Index>(extent, 1);
  }
}

std::string to_string(const Shape& shape) {
  return fmt::format("({}{})", fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
}

Box whole_box(const Shape& shape) {
  Box box;
  for (const Index extent : shape) box.push_back({.count = extent});
  return box;
}

Shape shape_of(const Box& box) {
  Shape shape(box.size());
  std::ranges::transform(box, shape.begin(), &Range::count);
  return shape;
}

AxisOrder c_order(std::size_t rank) {
  AxisOrder order(rank);
  std::iota(order.begin(), order.end(), Axis{0});
  return order;
}

AxisOrder order_of(const Strides& strides) {
  AxisOrder order = c_order(strides.size());
  std::ranges::stable_sort(order, std::greater{}, [&](Axis a) { return std::abs(strides[a]); });
  return order;
}

Strides dense_strides(const Shape& shape, const AxisOrder& order) {
  Strides strides(shape.size());
  Index stride = 1;
  for (std::size_t i = order.size(); i-- > 0;) {
    strides[order[i]] = stride;
    stride *= std::max<Index>(shape[order[i]], 1);
  }
  return strides;
}

Strides c_strides(const Shape& shape) { return dense_strides(shape, c_order(shape.size())); }

Strides fortran_strides(const Shape& shape) {
  AxisOrder order = c_order(shape.size());
  std::ranges::reverse(order);
  return dense_strides(shape, order);
}

bool advance(std::vector<Index>& position, const Shape& shape) {
  for (Axis axis = shape.size(); axis-- > 0;) {
    if (++position[axis] < shape[axis]) return true;
    position[axis] = 0;
  }
  return false;
}

}  // namespace headrace

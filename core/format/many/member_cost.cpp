#include "core/format/many/member_cost.hpp"

#include <algorithm>

#include "core/array/cells.hpp"

namespace headrace {

Shape chunks_worth_opening(const Layout& member, Index count, Index bytes) {
  Box whole = whole_box(member.shape);
  for (Range& range : whole) range.count = std::max<Index>(range.count, 1);
  const Index together = count > kMembersKeptOpen ? bytes / member.chunk_bytes() : 1;
  return shape_of(Cells(whole, member.chunks, order_of(member.strides), together)[0].box);
}

}  // namespace headrace

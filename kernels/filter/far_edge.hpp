#pragma once

#include "core/array/box.hpp"

namespace headrace {

/// The extent of an axis, as a launch whose tile reaches `halo` past its results must take it. A
/// tile that stops short of that has met the far edge, which for a stream lies before `stated`.
inline Index extent_seen(Index stated, const Range& input, const Range& result, Index halo) {
  return input.last() < result.last() + halo ? input.last() + 1 : stated;
}

}  // namespace headrace

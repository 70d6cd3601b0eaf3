#pragma once

#include "core/array/box.hpp"

namespace headrace {

/// The extent of an axis, as a launch whose windows reach `after` past its results must take it. A
/// tile that stops short of them has met the far edge, which for a stream lies before `stated`.
inline Index extent_seen(Index stated, const Range& input, const Range& result, Index after) {
  return input.last() < result.last() + after ? input.last() + 1 : stated;
}

}  // namespace headrace

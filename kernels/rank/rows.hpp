#pragma once

// The CPU's way from a tile to keys, and from keys to results.

#include <functional>

#include "core/base/thread_pool.hpp"
#include "kernels/rank/workspace.hpp"

namespace headrace::ranking {

/// Calls `visitor.operator()<Key>()` for the recipe's type of key.
template <class Visitor>
void visit_key(const Recipe& recipe, const Visitor& visitor) {
  if (recipe.key_bytes() == 2) return visitor.template operator()<Int16>();
  if (recipe.key_bytes() == 4) return visitor.template operator()<Int32>();
  return visitor.template operator()<Int64>();
}

/// Calls body(begin, end) in parallel, for parts of 0 to `count` that are at most `most` long.
void in_parts(ThreadPool& pool, Index count, Index most,
              const std::function<void(UInt32, UInt32)>& body);

/// Pads, and spreads if need be.
void make_keys(const Recipe& recipe, const Workspace& space, ThreadPool& pool);

/// Writes the values of `count` keys to the result, from its element `at` on.
void store_results(DType dtype, const Frame& frame, UInt32 at, const void* keys, UInt32 count);

/// How many results the block at a place has along its row.
inline UInt32 row_length(const Frame& frame, const Place& place, int dimensions) {
  return lesser(frame.axes[dimensions - 1].block, place.left[dimensions - 1]);
}

}  // namespace headrace::ranking

#pragma once

#include <algorithm>

#include "core/base/thread_pool.hpp"

namespace headrace {

/// Calls body(begin, end) on the pool, for ranges of at most `size` that cover 0 to `count`.
template <class Body>
void in_ranges(ThreadPool& pool, Index count, Index size, const Body& body) {
  pool.parallel_for(ceil_div(count, size),
                    [&](Index task) { body(task * size, std::min(count, (task + 1) * size)); });
}

/// Calls body(i) for each i below `count`, `size` of them to a task.
template <class Body>
void in_batches(ThreadPool& pool, Index count, Index size, const Body& body) {
  in_ranges(pool, count, size, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) body(i);
  });
}

}  // namespace headrace

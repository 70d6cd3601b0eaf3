#pragma once

// What the threads of a block do together to one query's list.

#include "kernels/knn/round.cuh"

namespace headrace::knn {

/// A bitonic sort. There is room for `count` rounded up to a power of two.
HEADRACE_INLINE void sort_best_first(Neighbour* entries, int count) {
  const int padded = 1 << (32 - __clz(count - 1));
  for (int i = count + threadIdx.x; i < padded; i += blockDim.x) entries[i] = {};
  for (int run = 2; run <= padded; run *= 2) {
    for (int gap = run / 2; gap > 0; gap /= 2) {
      __syncthreads();
      for (int pair = threadIdx.x; pair < padded / 2; pair += blockDim.x) {
        const int low = (2 * pair) - (pair & (gap - 1));
        const Neighbour a = entries[low];
        const Neighbour b = entries[low + gap];
        if (precedes(b, a) == ((low & run) == 0)) {
          entries[low] = b;
          entries[low + gap] = a;
        }
      }
    }
  }
}

/// How many entries `holds` is true of, when those come first.
template <class Predicate>
HEADRACE_INLINE int leading(const Neighbour* entries, int count, Predicate holds) {
  int low = 0;
  while (low < count) {
    const int middle = (low + count) / 2;
    if (holds(entries[middle])) {
      low = middle + 1;
    } else {
      count = middle;
    }
  }
  return low;
}

/// Leaves in `list` the best k of itself and the sorted `fresh`. `old` is room for k entries.
HEADRACE_INLINE void absorb(Neighbour* list, int k, const Neighbour* fresh, int count,
                            Neighbour* old) {
  for (int i = threadIdx.x; i < k; i += blockDim.x) old[i] = list[i];
  __syncthreads();
  for (int i = threadIdx.x; i < k; i += blockDim.x) {
    const Neighbour entry = old[i];
    const int place = i + leading(fresh, count, [&](Neighbour x) { return precedes(x, entry); });
    if (place != i && place < k) list[place] = entry;
  }
  for (int i = threadIdx.x; i < min(count, k); i += blockDim.x) {
    const Neighbour entry = fresh[i];
    const int place = i + leading(old, k, [&](Neighbour x) { return !precedes(entry, x); });
    if (place < k) list[place] = entry;
  }
  __syncthreads();
}

}  // namespace headrace::knn

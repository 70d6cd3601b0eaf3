#pragma once

// Scores the marked rows of a round exactly and takes the best into the lists, a block for each
// query. Threads queue rows in any order, but a list is a function of the set of rows alone.

#include "kernels/knn/exact_cost.cuh"
#include "kernels/knn/shortlist.cuh"

namespace headrace::knn {

struct RefineArguments {
  Round round;
  int capacity;  // of the queue; a power of two
};

/// Appends to `fresh` those of the queued rows that precede the query's k-th best.
HEADRACE_INLINE void score(const Round& round, const int* queue, int queued, Neighbour* fresh,
                           int& found) {
  const Neighbour kth = round.kth(blockIdx.x);
  const int team = threadIdx.x / kLanes;
  const int first_of_warp = (threadIdx.x & ~31U) / kLanes;
  for (int at = 0; at + (first_of_warp * kAbreast) < queued; at += blockDim.x / kLanes * kAbreast) {
    const int first = at + (team * kAbreast);
    int rows[kAbreast];
#pragma unroll
    for (int r = 0; r < kAbreast; ++r) rows[r] = queue[min(first + r, queued - 1)];
    Tally<kMetric> tallies[kAbreast];
    tally_rows(round, blockIdx.x, rows, tallies);
    if (threadIdx.x % kLanes != 0) continue;
#pragma unroll
    for (int r = 0; r < kAbreast; ++r) {
      const Neighbour entry{merit_of(tallies[r].cost()), round.first_index + rows[r]};
      if (first + r < queued && precedes(entry, kth)) fresh[atomicAdd(&found, 1)] = entry;
    }
  }
}

/// One thread's walk through its share of a query's marks.
class MarkCursor {
 public:
  /// Queues rows until none is left or the queue is full, and says whether any is left.
  HEADRACE_INLINE bool fill(const Round& round, int* queue, int capacity, int& asked) {
    while (marks_ != 0 || next_group(round)) {
      for (int place = atomicAdd(&asked, __popcll(marks_)); marks_ != 0; marks_ &= marks_ - 1) {
        if (place >= capacity) return true;
        queue[place++] = (group_ * kGroup) + __ffsll(marks_) - 1;
      }
    }
    return false;
  }

 private:
  HEADRACE_INLINE bool next_group(const Round& round) {
    const int groups = static_cast<int>(round.groups());
    do {
      while (flags_ == 0) {
        word_ += blockDim.x;
        if (word_ >= Flag::words_for(groups)) return false;
        flags_ = round.sieve.flags == nullptr ? ~0U : round.flags_of(blockIdx.x)[word_];
      }
      group_ = Flag{word_, __ffs(flags_) - 1}.group();
      flags_ = group_ < groups ? flags_ & (flags_ - 1) : 0;
    } while (group_ >= groups);
    marks_ = round.marked(blockIdx.x, group_);
    return true;
  }

  int word_ = threadIdx.x - blockDim.x;
  UInt32 flags_ = 0;
  int group_ = 0;
  UInt64 marks_ = 0;
};

extern "C" __global__ void __launch_bounds__(1024)
    refine(const __grid_constant__ RefineArguments arguments) {
  const auto& [round, capacity] = arguments;
  extern __shared__ Neighbour room[];
  Neighbour* fresh = room + round.k;
  int* queue = reinterpret_cast<int*>(fresh + capacity);
  __shared__ int asked;
  __shared__ int found;

  MarkCursor cursor;
  for (bool more = true; more;) {
    if (threadIdx.x == 0) asked = found = 0;
    __syncthreads();
    more = __syncthreads_or(cursor.fill(round, queue, capacity, asked)) != 0;
    const int queued = min(asked, capacity);
    if (queued == 0) return;
    for (int i = threadIdx.x; i < queued; i += blockDim.x) queue[i] = round.tile_row(queue[i]);
    __syncthreads();
    score(round, queue, queued, fresh, found);
    __syncthreads();
    if (const int count = found; count > 0) {
      sort_best_first(fresh, count);
      absorb(round.list(blockIdx.x), static_cast<int>(round.k), fresh, count, room);
    }
    __syncthreads();
  }
}

}  // namespace headrace::knn

#pragma once

// Scores the marked rows of a round exactly and takes the best into the lists, a block for each
// query. Threads queue rows in any order, but a list is a function of the set of rows alone.

#include "kernels/knn/shortlist.cuh"
#include "kernels/knn/team.cuh"

namespace headrace::knn {

struct RefineArguments {
  Round round;
  int capacity;  // of the queue; a power of two
  int lanes;     // that share a row; it fixes the order of the sums, so only the dimension sets it
};

/// Rows that a team scores at once, which share the loads and conversions of the query.
inline constexpr int kAbreast = 2;

HEADRACE_INLINE void tally_rows(const Round& round, const int (&rows)[kAbreast], int lanes,
                                Tally<kMetric> (&tallies)[kAbreast]) {
  using Sum = IfInteger<Element, int, double>;  // of one pack
  const auto* query = reinterpret_cast<const Pack*>(round.query<Element>(blockIdx.x));
  const int packs = static_cast<int>(round.dimension) / kPack;
#pragma unroll 2
  for (int i = threadIdx.x & (lanes - 1); i < packs; i += lanes) {
    const Pack q = query[i];
#pragma unroll
    for (int r = 0; r < kAbreast; ++r) {
      const Pack row = reinterpret_cast<const Pack*>(round.in_tile<Element>(rows[r]))[i];
      Tally<kMetric, Sum> run;
#pragma unroll
      for (int e = 0; e < kPack; ++e) {
        run.add(scalar::cast<Sum>(q.elements[e]), scalar::cast<Sum>(row.elements[e]));
      }
      tallies[r].add(run);
    }
  }
#pragma unroll
  for (Tally<kMetric>& tally : tallies) {
    tally.pair = team_sum(tally.pair, lanes);
    if constexpr (kMetric == Metric::cosine) {
      tally.query = team_sum(tally.query, lanes);
      tally.row = team_sum(tally.row, lanes);
    }
  }
}

/// Appends to `fresh` those of the queued rows that precede the query's k-th best.
HEADRACE_INLINE void score(const Round& round, int lanes, const int* queue, int queued,
                           Neighbour* fresh, int& found) {
  const Neighbour kth = round.kth(blockIdx.x);
  const int team = threadIdx.x / lanes;
  const int first_of_warp = (threadIdx.x & ~31U) / lanes;
  for (int at = 0; at + (first_of_warp * kAbreast) < queued; at += blockDim.x / lanes * kAbreast) {
    const int first = at + (team * kAbreast);
    int rows[kAbreast];
#pragma unroll
    for (int r = 0; r < kAbreast; ++r) rows[r] = queue[min(first + r, queued - 1)];
    Tally<kMetric> tallies[kAbreast];
    tally_rows(round, rows, lanes, tallies);
    if ((threadIdx.x & (lanes - 1)) != 0) continue;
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
  HEADRACE_INLINE bool fill(const Round& round, int* queue, int capacity, int& queued) {
    const int groups = static_cast<int>(round.groups());
    while (true) {
      for (; marks_ == 0 && next_ < groups; next_ += blockDim.x) {
        marks_ = round.marked(blockIdx.x, next_);
      }
      if (marks_ == 0) return false;
      const int place = atomicAdd(&queued, 1);
      if (place >= capacity) return true;
      queue[place] = ((next_ - blockDim.x) * kGroup) + __ffsll(marks_) - 1;
      marks_ &= marks_ - 1;
    }
  }

 private:
  int next_ = threadIdx.x;
  UInt64 marks_ = 0;
};

/// The walk asks for one word at a time, which alone would leave the memory idle.
HEADRACE_INLINE void prefetch_marks(const Round& round) {
  constexpr int kWordsInLine = 16;
  if (round.sieve.marks == nullptr) return;
  const UInt64* marks = round.marks_of(blockIdx.x);
  for (int i = threadIdx.x * kWordsInLine; i < round.groups(); i += blockDim.x * kWordsInLine) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(marks + i));
  }
}

extern "C" __global__ void __launch_bounds__(1024)
    refine(const __grid_constant__ RefineArguments arguments) {
  const auto& [round, capacity, lanes] = arguments;
  extern __shared__ Neighbour room[];
  Neighbour* fresh = room + round.k;
  int* queue = reinterpret_cast<int*>(fresh + capacity);
  __shared__ int asked;
  __shared__ int found;

  prefetch_marks(round);
  MarkCursor cursor;
  for (bool more = true; more;) {
    if (threadIdx.x == 0) asked = found = 0;
    __syncthreads();
    more = __syncthreads_or(cursor.fill(round, queue, capacity, asked)) != 0;
    const int queued = min(asked, capacity);
    if (queued == 0) return;
    for (int i = threadIdx.x; i < queued; i += blockDim.x) queue[i] = round.tile_row(queue[i]);
    __syncthreads();
    score(round, lanes, queue, queued, fresh, found);
    __syncthreads();
    if (const int count = found; count > 0) {
      sort_best_first(fresh, count);
      absorb(round.list(blockIdx.x), static_cast<int>(round.k), fresh, count, room);
    }
    __syncthreads();
  }
}

}  // namespace headrace::knn

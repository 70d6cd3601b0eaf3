#pragma once

// Follows `kLanes`, the threads that share a row. It fixes the order of the sums, so only the
// dimension and the dtype may decide it.

#include "kernels/knn/team.cuh"

namespace headrace::knn {

/// Rows that a team scores at once, which share the loads and conversions of the query.
inline constexpr int kAbreast = 2;

template <class T>
HEADRACE_INLINE int dot_of_bytes(const T (&a)[kPack], const T (&b)[kPack]) {
  int sum = 0;
#pragma unroll
  for (int at = 0; at < kPack; at += 4) {
    int x;
    int y;
    memcpy(&x, a + at, 4);
    memcpy(&y, b + at, 4);
    sum = Signed<T> ? __dp4a(x, y, sum) : __dp4a(UInt32(x), UInt32(y), UInt32(sum));
  }
  return sum;
}

template <class T>
HEADRACE_INLINE void add_packs(Tally<kMetric>& tally, const T (&query)[kPack],
                               const T (&row)[kPack]) {
  if constexpr (Integer<T> && kPack >= 4) {
    Tally<kMetric, int> sums{dot_of_bytes(query, row), dot_of_bytes(query, query),
                             dot_of_bytes(row, row)};
    if constexpr (kMetric == Metric::l2) sums.pair = sums.query + sums.row - (2 * sums.pair);
    tally.add(sums);
  } else {
#pragma unroll
    for (int e = 0; e < kPack; ++e) {
      tally.add(scalar::cast<double>(query[e]), scalar::cast<double>(row[e]));
    }
  }
}

/// The whole warp takes part, and each thread of a team gets the sums of the team's rows.
HEADRACE_INLINE void tally_rows(const Round& round, Index query, const int (&tile_rows)[kAbreast],
                                Tally<kMetric> (&tallies)[kAbreast]) {
  const auto packs_of = [](const Element* vector) { return reinterpret_cast<const Pack*>(vector); };
  const int packs = static_cast<int>(round.dimension) / kPack;
#pragma unroll 2
  for (int i = threadIdx.x % kLanes; i < packs; i += kLanes) {
    const Pack of_query = packs_of(round.query<Element>(query))[i];
#pragma unroll
    for (int r = 0; r < kAbreast; ++r) {
      const Pack of_row = packs_of(round.in_tile<Element>(tile_rows[r]))[i];
      add_packs(tallies[r], of_query.elements, of_row.elements);
    }
  }
#pragma unroll
  for (Tally<kMetric>& tally : tallies) {
    tally.pair = team_sum(tally.pair, kLanes);
    if constexpr (kMetric == Metric::cosine) {
      tally.query = team_sum(tally.query, kLanes);
      tally.row = team_sum(tally.row, kLanes);
    }
  }
}

}  // namespace headrace::knn

#pragma once

#include "kernels/knn/bound.cuh"
#include "kernels/knn/gpu_layout.cuh"

namespace headrace::knn {

/// The parts of the scratch. All are null where a tile is too small to be worth sieving.
struct Sieve {
  double* centre;
  double* scale;
  void* query_sketches;
  Gate* gates;
  void* row_sketches;
  void* biases;
  UInt64* marks;  // by query, a bit for each row of the round that may enter its list
  Index words;    // of marks, from one query to the next
  UInt32* flags;
};

/// A batch of queries against some of a tile's rows. Lists improve between rounds, and with them
/// the thresholds.
struct Round {
  Index dimension;
  Index k;

  const void* queries;
  Index query_count;
  Neighbour* lists;

  const void* tile;
  Index tile_rows;
  Index first_index;  // of the tile, in the base
  Index stride;       // coprime with tile_rows
  Index rows_before;  // in earlier rounds
  Index rows;

  Sieve sieve;

  /// Each round samples the whole tile evenly, so that a sorted base is as quick as any.
  [[nodiscard]] HEADRACE_INLINE Index tile_row(Index row) const {
    return (rows_before + row) * stride % tile_rows;
  }

  template <class T>
  [[nodiscard]] HEADRACE_INLINE const T* query(Index number) const {
    return static_cast<const T*>(queries) + (number * dimension);
  }
  template <class T>
  [[nodiscard]] HEADRACE_INLINE const T* in_tile(Index row) const {
    return static_cast<const T*>(tile) + (row * dimension);
  }

  [[nodiscard]] HEADRACE_INLINE Neighbour* list(Index query) const { return lists + (query * k); }
  [[nodiscard]] HEADRACE_INLINE const Neighbour& kth(Index query) const {
    return list(query)[k - 1];
  }
  template <class T>
  [[nodiscard]] HEADRACE_INLINE T threshold(Index query) const {
    return sieve.gates[query].threshold<T>(kth(query), first_index);
  }

  [[nodiscard]] HEADRACE_INLINE Index groups() const { return (rows + kGroup - 1) / kGroup; }
  [[nodiscard]] HEADRACE_INLINE UInt64* marks_of(Index query) const {
    return sieve.marks + (query * sieve.words);
  }
  [[nodiscard]] HEADRACE_INLINE UInt32* flags_of(Index query) const {
    return sieve.flags + (query * Flag::words_for(groups()));
  }
  /// The rows of a group that must be scored for a query.
  [[nodiscard]] HEADRACE_INLINE UInt64 marked(Index query, Index group) const {
    const UInt64 marks = sieve.marks == nullptr ? ~0UL : marks_of(query)[group];
    const Index left = rows - (group * kGroup);
    return left < kGroup ? marks & ~(~0UL << left) : marks;
  }
};

/// Lists that start as those `carried`, or else empty, and take in those of some segments.
struct Merging {
  Index k;
  Index query_count;
  const Neighbour* carried;
  Neighbour* lists;
  const Neighbour* stored;  // [segment, query, k]
  Index segments;
};

}  // namespace headrace::knn

#pragma once

#include "kernels/common/async_copy.cuh"
#include "kernels/linalg/batch.cuh"

namespace headrace::linalg {

/// Forward and back substitution. A team of `kLanes` threads in one warp holds `kColumns`
/// right-hand sides in registers, each thread every `kLanes`-th row. The teams along x share a
/// factor, of which one triangle at a time lies in shared memory: both might not fit.
template <class T, int kOrder, int kLanes, int kColumns, Method kMethod>
class Substitution {
 public:
  using Batch = SolveBatch;

  HEADRACE_INLINE void run(const Batch& batch) {
    const int teams = blockDim.x / kLanes;
    const int chunks = (batch.columns + (teams * kColumns) - 1) / (teams * kColumns);
    const int crew = (blockIdx.x * blockDim.y) + threadIdx.y;
    // Threads past the end have barriers to attend, so they work on zeros and store nothing.
    const int item = min(crew / chunks, batch.count - 1);
    const int first = ((crew - (item * chunks)) * teams * kColumns) + (threadIdx.x / kLanes);
    const auto for_each_element = [&](auto row_at, auto visit) {
      HEADRACE_UNROLL
      for (int i = 0; i < kBlocks; ++i) {
        if (row_in(i) >= kOrder) continue;
        auto* const row = row_at(row_in(i));
        HEADRACE_UNROLL
        for (int c = 0; c < kColumns; ++c) {
          if (first + (c * teams) < batch.columns) visit(x_[i][c], row[first + (c * teams)]);
        }
      }
    };

    request_triangle<false>(batch.factor<T>(item));
    for_each_element([&](int row) { return batch.side_row<T>(item, row); },
                     [](T& x, const T& side) { x = side; });
    await_triangle();
    substitute<false>();
    if constexpr (kMethod == Method::lu) {
      __syncthreads();
      request_triangle<true>(batch.factor<T>(item));
      await_triangle();
    }
    substitute<true>();
    for_each_element([&](int row) { return batch.solution_row<T>(item, row); },
                     [](const T& x, T& solution) { solution = x; });
  }

 private:
  static constexpr int kBlocks = (kOrder + kLanes - 1) / kLanes;
  static constexpr int kTriangle = kOrder * (kOrder + 1) / 2;

  HEADRACE_INLINE static int lane() { return threadIdx.x % kLanes; }
  HEADRACE_INLINE static int row_in(int block) { return (block * kLanes) + lane(); }

  HEADRACE_INLINE static T& packed(unsigned row, unsigned column) {
    extern __shared__ T triangles[];
    return triangles[(threadIdx.y * kTriangle) + (row * (row + 1) / 2) + column];
  }

  /// The upper triangle is turned half round, to lie as the lower one does.
  template <bool kUpper>
  HEADRACE_INLINE static void request_triangle(const T* factor) {
    for (unsigned element = threadIdx.x; element < kTriangle; element += blockDim.x) {
      // A short row and a long one together have kOrder + 1 elements.
      const unsigned pair = element / (kOrder + 1);
      const unsigned along = element % (kOrder + 1);
      const unsigned row = along <= pair ? pair : kOrder - 1 - pair;
      const unsigned column = along <= pair ? along : along - pair - 1;
      const unsigned offset = (row * kOrder) + column;
      const T* from = factor + (kUpper ? (kOrder * kOrder) - 1 - offset : offset);
      start_copy(&packed(row, column), from);
    }
  }

  HEADRACE_INLINE static void await_triangle() {
    finish_copies();
    __syncthreads();
  }

  template <bool kBack>
  HEADRACE_INLINE static T coefficient(int row, int column) {
    if (!kBack) return packed(row, column);
    if (kMethod == Method::lu) return packed(kOrder - 1 - row, kOrder - 1 - column);
    return conjugate(packed(column, row));
  }

  HEADRACE_INLINE static T from_lane(const T& x, int source) {
    if constexpr (kLanes == 1) {
      return x;
    } else if constexpr (TwoParts<T>) {
      return {__shfl_sync(~0U, x.re, source, kLanes), __shfl_sync(~0U, x.im, source, kLanes)};
    } else {
      return __shfl_sync(~0U, x, source, kLanes);
    }
  }

  template <bool kBack, int kDone = 0>
  HEADRACE_INLINE void substitute() {
    constexpr int kBlock = kBack ? kBlocks - 1 - kDone : kDone;
    constexpr int kExtent = kBlock + 1 < kBlocks ? kLanes : kOrder - (kBlock * kLanes);
    constexpr bool kUnitDiagonal = kMethod == Method::lu && !kBack;
    const int own = min(row_in(kBlock), kOrder - 1);
    const T inverse = kUnitDiagonal ? T{} : reciprocal(coefficient<kBack>(own, own));
    const auto divided = [&](const T& x) { return kUnitDiagonal ? x : product(x, inverse); };
#pragma unroll 1
    for (int step = 0; step < kExtent; ++step) {
      const int k = kBack ? kExtent - 1 - step : step;
      T known[kColumns];
      HEADRACE_UNROLL
      for (int c = 0; c < kColumns; ++c) known[c] = from_lane(divided(x_[kBlock][c]), k);
      subtract<kBack, kBlock>(k, known);
    }
    HEADRACE_UNROLL
    for (int c = 0; c < kColumns; ++c) x_[kBlock][c] = divided(x_[kBlock][c]);
    if constexpr (kDone + 1 < kBlocks) substitute<kBack, kDone + 1>();
  }

  /// Takes the unknowns of row `k` of the block out of the rows that are still to come.
  template <bool kBack, int kBlock>
  HEADRACE_INLINE void subtract(int k, const T (&known)[kColumns]) {
    HEADRACE_UNROLL
    for (int i = kBack ? 0 : kBlock; i < (kBack ? kBlock + 1 : kBlocks); ++i) {
      const bool is_done = i == kBlock && (kBack ? lane() >= k : lane() <= k);
      if (is_done || row_in(i) >= kOrder) continue;
      const T weight = coefficient<kBack>(row_in(i), (kBlock * kLanes) + k);
      HEADRACE_UNROLL
      for (int c = 0; c < kColumns; ++c) x_[i][c] = minus_product(x_[i][c], weight, known[c]);
    }
  }

  T x_[kBlocks][kColumns]{};
};

}  // namespace headrace::linalg

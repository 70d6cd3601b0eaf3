#pragma once

// Products of small matrices. Follows `using T = ...` and `constexpr SmallLayout kLayout`.
//
// A block takes a few matrices through shared memory, a slab of k at a time, while the next slab
// loads. Each thread keeps a grid of sums whose rows and columns interleave with its neighbours',
// so that a warp reads shared memory without conflicts and writes runs of the result.

#include "kernels/common/async_copy.cuh"
#include "kernels/matmul/multiply_add.cuh"

namespace headrace {

constexpr int kRows = kLayout.a.per_thread;
constexpr int kColumns = kLayout.b.per_thread;
constexpr int kThreads = kLayout.threads();

/// One side's slabs for all the matrices of a block, in the order in which the side is stored.
template <bool kIsA>
struct Slabs {
  static constexpr SmallSide kSide = kIsA ? kLayout.a : kLayout.b;
  static constexpr int kDepth = kLayout.depth;
  static constexpr int kPitch = kSide.pitch(kDepth);
  static constexpr int kElements = kSide.slab_elements(kDepth);

  T* shared;

  /// Neighbouring threads take neighbouring elements, from one matrix into the next.
  HEADRACE_INLINE void load(const T* side, Index first, int matrices, int slab) const {
    constexpr unsigned kRun = kSide.runs_along_k ? kDepth : kSide.lines;
    constexpr unsigned kPerMatrix = kSide.lines * kDepth;
    constexpr unsigned kStride = kSide.has_batch ? kSide.lines * kLayout.k : 0;
    const T* from = side + (first * kStride);
#pragma unroll 8
    for (unsigned pass = 0; pass < kLayout.matrices * kPerMatrix; pass += kThreads) {
      const unsigned at = pass + threadIdx.x;
      if (at >= (kLayout.matrices > 1 ? matrices : 1) * kPerMatrix) break;
      const unsigned matrix = kLayout.matrices > 1 ? at / kPerMatrix : 0;
      const unsigned run = (at - (matrix * kPerMatrix)) / kRun;
      const unsigned within = at % kRun;
      const unsigned k = (slab * kDepth) + (kSide.runs_along_k ? within : run);
      const unsigned offset = kSide.runs_along_k ? (run * kLayout.k) + k : (k * kRun) + within;
      const bool is_present = kLayout.k % kDepth == 0 || k < kLayout.k;
      start_copy(shared + (matrix * kElements) + (run * kPitch) + within,
                 from + (is_present ? (matrix * kStride) + offset : 0), is_present);
    }
  }

  /// Lines past the matrix's end hold stale values, which reach only sums that are dropped.
  HEADRACE_INLINE T at(int matrix, int line, int k) const {
    const T value = shared[(matrix * kElements) +
                           (kSide.runs_along_k ? (line * kPitch) + k : (k * kPitch) + line)];
    return kSide.conjugated ? scalar::conjugate(value) : value;
  }
};

struct Stage {
  HEADRACE_INLINE Stage(T* shared, int slab)
      : a{shared + ((slab % 2) * kLayout.stage_elements())},
        b{a.shared + (kLayout.is_gram ? 0 : kLayout.matrices * Slabs<true>::kElements)} {}

  Slabs<true> a;
  Slabs<false> b;
};

struct ThreadSums {
  int matrix = threadIdx.x / (kLayout.a.threads * kLayout.b.threads);
  int row = threadIdx.x / kLayout.b.threads % kLayout.a.threads;
  int column = threadIdx.x % kLayout.b.threads;
  T sums[kRows][kColumns]{};

  /// Above the diagonal, a Gram matrix is the mirror of what lies below.
  static constexpr bool is_computed(int i, int j) { return !kLayout.is_gram || j <= i; }

  HEADRACE_INLINE void add(const Stage& stage) {
#pragma unroll 4
    for (int k = 0; k < kLayout.depth; ++k) {
      T b[kColumns];
#pragma unroll
      for (int j = 0; j < kColumns; ++j) {
        b[j] = stage.b.at(matrix, column + (j * kLayout.b.threads), k);
      }
#pragma unroll
      for (int i = 0; i < kRows; ++i) {
        const T a = stage.a.at(matrix, row + (i * kLayout.a.threads), k);
#pragma unroll
        for (int j = 0; j < kColumns; ++j) {
          if (is_computed(i, j)) multiply_add(sums[i][j], a, b[j]);
        }
      }
    }
  }

  HEADRACE_INLINE void store(T* results) const {
    constexpr int kM = kLayout.a.lines;
    constexpr int kN = kLayout.b.lines;
    constexpr bool kIsHermitian = kLayout.a.conjugated || kLayout.b.conjugated;
    T* result = results + (matrix * kM * kN);
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
#pragma unroll
      for (int j = 0; j < kColumns; ++j) {
        const int y = row + (i * kLayout.a.threads);
        const int x = column + (j * kLayout.b.threads);
        if (!is_computed(i, j) || y >= kM || x >= kN) continue;
        result[(y * kN) + x] = sums[i][j];
        if (is_computed(j, i)) continue;
        result[(x * kN) + y] = kIsHermitian ? scalar::conjugate(sums[i][j]) : sums[i][j];
      }
    }
  }
};

/// As many as leave each thread room for its sums and their factors. Left to itself, the compiler
/// would spend registers on addresses, and leave too few warps to hide the waits.
constexpr int resident_blocks() {
  constexpr int kRegisters = (((kRows * kColumns) + kRows + kColumns) * sizeof(T) / 4) + 28;
  constexpr int kBlocks = 65536 / (kRegisters * ((kThreads + 31) / 32 * 32));
  return kBlocks > 1 && kThreads > 128 ? kBlocks : 1;
}

extern "C" __global__ void __launch_bounds__(kThreads, resident_blocks())
    small_product(const __grid_constant__ SmallBatch batch) {
  extern __shared__ T shared[];
  const Index first = Index{blockIdx.x} * kLayout.matrices;
  const int matrices = ::min(batch.count - first, Index{kLayout.matrices});
  const auto load = [&](int slab) {
    const Stage stage(shared, slab);
    stage.a.load(static_cast<const T*>(batch.a), first, matrices, slab);
    if (!kLayout.is_gram) stage.b.load(static_cast<const T*>(batch.b), first, matrices, slab);
    close_copy_group();
  };

  ThreadSums mine;
  load(0);
#pragma unroll 1
  for (int slab = 0; slab < kLayout.slabs(); ++slab) {
    await_copy_groups<0>();
    __syncthreads();
    if (slab + 1 < kLayout.slabs()) load(slab + 1);
    mine.add(Stage(shared, slab));
  }
  if (mine.matrix < matrices) {
    mine.store(static_cast<T*>(batch.result) + (first * kLayout.a.lines * kLayout.b.lines));
  }
}

}  // namespace headrace

#pragma once

#include "kernels/linalg/batch.cuh"

namespace headrace::linalg {

/// A team of several warps is a whole block, since it needs the block's barrier.
constexpr int teams_in_block(int side) { return side * side > 32 ? 1 : 128 / (side * side); }

#ifdef __CUDACC__

/// A thread's place in the square of threads that holds one matrix in its registers. The matrix is
/// cut into blocks of the square's size, and a thread holds the same element of each. Neighbours
/// thus touch neighbouring addresses, and all stay busy while the matrix shrinks.
template <class T, int kOrder, int kSide>
struct TeamMember {
  static constexpr int kBlocks = (kOrder + kSide - 1) / kSide;
  static constexpr int kTeams = teams_in_block(kSide);

  /// One thread's part of a row or column, in shared memory. It is read 16 bytes at a time, and an
  /// odd number of those keeps the team's strips in different banks.
  struct alignas(16) Strip {
    T at[(((kBlocks * sizeof(T) + 15) / 16) | 1) * 16 / sizeof(T)];
  };

  HEADRACE_INLINE static int team() { return kTeams == 1 ? 0 : threadIdx.y; }
  HEADRACE_INLINE static int item() { return (blockIdx.x * kTeams) + team(); }
  HEADRACE_INLINE static void meet() { kSide* kSide > 32 ? __syncthreads() : __syncwarp(); }

  /// How many of a block's rows or columns lie within the matrix.
  static constexpr int extent(int block) {
    return block + 1 < kBlocks ? kSide : kOrder - (block * kSide);
  }
  HEADRACE_INLINE static bool is_within(int block, int place) {
    return extent(block) == kSide || place < extent(block);
  }
  HEADRACE_INLINE bool holds(int i, int j) const {
    return is_within(i, row) && is_within(j, column);
  }

  int row;
  int column;
};

#endif

}  // namespace headrace::linalg

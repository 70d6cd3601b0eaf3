#pragma once

// Sizes on which the CUDA kernels, their launches and the scratch agree.

#include "kernels/common/types.cuh"

namespace headrace::knn {

/// Vectors that are sketched and sieved together. A word of marks covers a group of rows.
inline constexpr int kGroup = 64;

/// A block of the sieve multiplies so many groups of queries by as many of rows, a warp for each
/// pair. Sketches are padded to whole blocks, and to whole slices.
inline constexpr int kBlockGroups = 2;
inline constexpr int kBlockSide = kBlockGroups * kGroup;
inline constexpr int kSieveThreads = 32 * kBlockGroups * kBlockGroups;
inline constexpr int kSliceBytes = 128;
inline constexpr int kStages = 3;

inline constexpr int kSketchLanes = 8;

HEADRACE_INLINE int slices_of(Index dimension, int element_bytes) {
  return static_cast<int>(((dimension * element_bytes) + kSliceBytes - 1) / kSliceBytes);
}

/// Nearly all words of marks would be zero, so a GPU writes only the others, and sets a flag for
/// each. Neighbouring groups have their flags in different words, which different threads read.
struct Flag {
  static constexpr int kSpread = 64;
  static constexpr int kRun = 32 * kSpread;

  int word;
  int bit;

  static HEADRACE_INLINE int words_for(Index groups) {
    return static_cast<int>((groups + kRun - 1) / kRun * kSpread);
  }
  static HEADRACE_INLINE Flag of(int group) {
    return {(group / kRun * kSpread) + (group % kSpread), group % kRun / kSpread};
  }
  [[nodiscard]] HEADRACE_INLINE int group() const {
    return (word / kSpread * kRun) + (bit * kSpread) + (word % kSpread);
  }
};

template <class T, class Yes, class No>
struct ByKind {
  using Type = No;
};
template <Integer T, class Yes, class No>
struct ByKind<T, Yes, No> {
  using Type = Yes;
};
template <class T, class Yes, class No>
using IfInteger = typename ByKind<T, Yes, No>::Type;

}  // namespace headrace::knn

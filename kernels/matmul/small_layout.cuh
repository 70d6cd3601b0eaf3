#pragma once

#include "kernels/common/types.cuh"

namespace headrace {

/// One side of a product of small matrices. Its lines are the rows of a, or the columns of b.
struct SmallSide {
  int lines;
  bool runs_along_k;  // in memory
  bool conjugated;
  bool has_batch;
  int threads;     // that share the lines of one matrix
  int per_thread;  // lines

  /// Odd, so that both rows and columns spread over the banks of shared memory.
  [[nodiscard]] constexpr int pitch(int depth) const {
    return (runs_along_k ? depth : threads * per_thread) | 1;
  }
  [[nodiscard]] constexpr int slab_elements(int depth) const {
    return (pitch(depth) * (runs_along_k ? threads * per_thread : depth)) | 1;
  }
};

struct SmallLayout {
  SmallSide a;
  SmallSide b;
  bool is_gram;
  int k;
  int depth;     // of a slab, along k
  int matrices;  // in a block

  [[nodiscard]] constexpr int threads() const { return matrices * a.threads * b.threads; }
  [[nodiscard]] constexpr int slabs() const { return (k + depth - 1) / depth; }
  [[nodiscard]] constexpr int stage_elements() const {
    return matrices * (a.slab_elements(depth) + (is_gram ? 0 : b.slab_elements(depth)));
  }
};

struct SmallBatch {
  const void* a;
  const void* b;
  void* result;
  Index count;
};

}  // namespace headrace

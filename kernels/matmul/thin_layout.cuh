#pragma once

#include "kernels/common/types.cuh"

namespace headrace {

/// One side of a batch of products. Its lines are the rows of a, or the columns of b.
struct ThinSide {
  const void* values;
  Index stride;
  unsigned line_step;
  unsigned k_step;
  bool conjugated;
};

struct ThinProduct {
  static constexpr unsigned kMostThreads = 256;

  ThinSide a;
  ThinSide b;
  const void* carried;
  void* to;
  unsigned results;  // of one matrix
  unsigned columns;
  unsigned k;
  bool lanes_along_x;  // the threads that share a result, which are a power of two
  bool rounds;         // to the operands' type, from the sums'
};

}  // namespace headrace

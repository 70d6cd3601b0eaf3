#pragma once

#include "kernels/common/types.cuh"

namespace headrace::split {

inline constexpr int kPieces = 3;
inline constexpr int kPanel = 128;  // lines; a block multiplies a panel of a by a panel of b
inline constexpr int kStep = 16;    // along k
inline constexpr int kStepBytes = kPieces * kPanel * kStep * sizeof(BFloat16);
inline constexpr int kStages = 4;
inline constexpr int kThreads = 256;

/// One side of a batch of products. Its lines are the rows of a, or the columns of b.
struct Side {
  const float* values;
  void* pieces;  // by matrix, panel and step
  Index stride;
  Index line_step;
  Index k_step;
  int lines;
  int panels;
  int k;
  int steps;
  bool is_a;
};

struct Product {
  Side a;
  Side b;
  const float* carried;
  float* to;
};

}  // namespace headrace::split

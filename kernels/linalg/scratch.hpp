#pragma once

#include <algorithm>

#include "core/base/alignment.hpp"
#include "kernels/linalg/kernels.hpp"

namespace headrace::linalg {

/// Where the arrays of a LargeBatch lie in the scratch, after the copies.
struct FactorScratch {
  FactorScratch(const Problem& problem, Index count)
      : pointers(after(0, count * problem.order * problem.order * size_of(problem.dtype))),
        exponents(after(pointers, count * Index{sizeof(void*)})),
        exchanges(after(exponents, count * problem.order * Index{sizeof(int)})),
        failures(after(exchanges, count * problem.order * Index{sizeof(int)})),
        workspace(after(failures, count * Index{sizeof(int)})),
        bytes(after(workspace, workspace_bytes(problem))) {}

  static Index after(Index offset, Index length) {
    return round_up(offset + length, kBufferAlignment);
  }

  /// Plans are made without asking cuSOLVER, so this is a bound, which kernels check.
  static Index workspace_bytes(const Problem& problem) {
    return (Index{problem.order} + 64) * (problem.order + 64) * size_of(problem.dtype);
  }

  Index pointers;
  Index exponents;
  Index exchanges;
  Index failures;
  Index workspace;
  Index bytes;
};

/// The same for a LargeSolveBatch, after the pointers to its factors.
struct SolveScratch {
  static constexpr Index kLeastWorkspace = 16 * kKiB;  // with less, cuBLAS may fail

  SolveScratch(Index count, Index solution_bytes)
      : solution_pointers(FactorScratch::after(0, count * Index{sizeof(void*)})),
        workspace(2 * solution_pointers),
        bytes(workspace + std::clamp(solution_bytes / 4, kLeastWorkspace, 32 * kMiB)) {}

  Index solution_pointers;
  Index workspace;
  Index bytes;
};

}  // namespace headrace::linalg

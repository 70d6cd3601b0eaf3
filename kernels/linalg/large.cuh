#pragma once

// The kernels that surround a call of cuSOLVER or cuBLAS.

#include "kernels/linalg/batch.cuh"

namespace headrace::linalg {

/// A batch with the scratch in which a library factors it: in place, and in column-major order.
struct LargeBatch {
  FactorBatch tiles;
  void* copies;
  void** pointers;  // to each copy
  int* exponents;   // for LU, of the power of two that each column of a copy is divided by
  int* exchanges;   // for each row, the one that it was exchanged with, counting from 1
  int* failures;    // not zero for a matrix that cannot be factored
};

struct LargeSolveBatch {
  SolveBatch tiles;
  const void** factor_pointers;
  void** solution_pointers;
};

#ifdef HEADRACE_ELEMENT

using Element = HEADRACE_ELEMENT;

/// One matrix of a LargeBatch.
class LargeMatrix {
 public:
  HEADRACE_INLINE LargeMatrix(const LargeBatch& batch, int item)
      : batch_(batch), item_(item), order_(batch.tiles.order), method_(batch.tiles.method) {}

  /// cuBLAS compares complex pivots by their squares, and so stops pivoting where those overflow or
  /// vanish. Scaling columns by powers of two prevents that, and changes nothing else.
  HEADRACE_INLINE void measure(int column) const {
    constexpr int kFarthest = kSame<Part<Element>, float> ? 126 : 1022;
    Part<Element> largest = 0;
    for (int row = 0; row < order_; ++row) largest = fmax(largest, magnitude(given(row, column)));
    exponent(column) = max(-kFarthest, min(ilogb(largest), kFarthest));
  }

  /// But for LU, the copy is Hermitian whatever the unused triangle holds.
  HEADRACE_INLINE void copy(int row, int column) const {
    if (row + column == 0) batch_.pointers[item_] = &copied(0, 0);
    copied(row, column) = method_ == Method::lu ? shifted(given(row, column), -exponent(column))
                          : row > column        ? given(row, column)
                          : row < column        ? conjugate(given(column, row))
                                                : from_real<Element>(real_part(given(row, row)));
  }

  /// The libraries let NaN pass.
  HEADRACE_INLINE void judge(int row) const {
    const Element pivot = method_ == Method::lu ? in_lu(row, row) : copied(row, row);
    if (!is_usable_pivot(method_, pivot)) atomicOr(&batch_.failures[item_], 1);
  }

  /// The element of the factor at place `along` of one of its lines in memory.
  HEADRACE_INLINE Element factored(int line, int along) const {
    const bool failed = batch_.failures[item_] != 0;
    if (line == order_ && method_ == Method::lu) {
      return from_real<Element>(failed ? along : source_of(along));
    }
    if (failed) return spoiled<Element>();
    if (line == order_) return copied(along, along);
    if (method_ == Method::lu) return in_lu(along, line);
    return method_ == Method::upper_cholesky ? in_lower(along, line) : in_lower(line, along);
  }

 private:
  HEADRACE_INLINE static Element shifted(const Element& x, int exponent) {
    return scaled(x, scalbn(Part<Element>{1}, exponent));
  }

  HEADRACE_INLINE Element given(int row, int column) const {
    const Element* matrix = batch_.tiles.matrix<Element>(item_);
    return matrix[method_ == Method::upper_cholesky ? (column * order_) + row
                                                    : (row * order_) + column];
  }
  HEADRACE_INLINE Element& copied(int row, int column) const {
    return static_cast<Element*>(batch_.copies)[(((item_ * order_) + column) * order_) + row];
  }
  HEADRACE_INLINE int& exponent(int column) const {
    return batch_.exponents[(item_ * order_) + column];
  }

  HEADRACE_INLINE Element in_lu(int row, int column) const {
    return shifted(copied(row, column), row <= column ? exponent(column) : 0);
  }

  HEADRACE_INLINE Element in_lower(int row, int column) const {
    if (row != column) return row > column ? copied(row, column) : Element{};
    return from_real<Element>(method_ == Method::ldl ? 1 : real_part(copied(row, row)));
  }

  /// Undoes the exchanges, of which none past its own moves a row.
  HEADRACE_INLINE int source_of(int row) const {
    for (int k = row; k >= 0; --k) {
      const int other = batch_.exchanges[(item_ * order_) + k] - 1;
      if (row == k || row == other) row = k + other - row;
    }
    return row;
  }

  const LargeBatch& batch_;
  int item_;
  int order_;
  Method method_;
};

/// Calls visit(item, line, along) for this thread's element of a dense batch, if it has one.
template <class Visit>
HEADRACE_INLINE void visit_element(unsigned count, unsigned lines, unsigned length, Visit visit) {
  const unsigned element = (blockIdx.x * blockDim.x) + threadIdx.x;
  const unsigned line = element / length;
  if (line < count * lines) visit(line / lines, line % lines, element % length);
}

extern "C" __global__ void measure_columns(const LargeBatch batch) {
  visit_element(batch.tiles.count, 1, batch.tiles.order,
                [&](int item, int, int column) { LargeMatrix(batch, item).measure(column); });
}

extern "C" __global__ void copy_matrices(const LargeBatch batch) {
  visit_element(batch.tiles.count, batch.tiles.order, batch.tiles.order,
                [&](int item, int column, int row) { LargeMatrix(batch, item).copy(row, column); });
}

extern "C" __global__ void judge_pivots(const LargeBatch batch) {
  visit_element(batch.tiles.count, 1, batch.tiles.order,
                [&](int item, int, int row) { LargeMatrix(batch, item).judge(row); });
}

extern "C" __global__ void store_factors(const LargeBatch batch) {
  const FactorBatch& tiles = batch.tiles;
  const int lines = factor_rows(tiles.method, tiles.order);
  visit_element(tiles.count, lines, tiles.order, [&](int item, int line, int along) {
    tiles.factor<Element>(item)[(line * tiles.order) + along] =
        LargeMatrix(batch, item).factored(line, along);
  });
}

extern "C" __global__ void copy_sides(const LargeSolveBatch batch) {
  const SolveBatch& tiles = batch.tiles;
  visit_element(tiles.count, tiles.order, tiles.columns, [&](int item, int row, int column) {
    tiles.solution_row<Element>(item, row)[column] = tiles.side_row<Element>(item, row)[column];
    if (row + column > 0) return;
    batch.factor_pointers[item] = tiles.factor<Element>(item);
    batch.solution_pointers[item] = tiles.solution_row<Element>(item, 0);
  });
}

#endif

}  // namespace headrace::linalg

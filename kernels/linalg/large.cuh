#pragma once

// The kernels that surround a call of cuSOLVER or cuBLAS.

#include "kernels/linalg/batch.cuh"

namespace headrace::linalg {

/// A batch with the scratch in which a library factors it: in place, and in column-major order.
struct LargeBatch {
  FactorBatch tiles;
  void* copies;
  void** pointers;  // to each copy
  int* exchanges;   // for each row, the one that it was exchanged with, counting from 1
  int* failures;    // not zero for a matrix that cannot be factored

  template <class T>
  [[nodiscard]] HEADRACE_INLINE T* copy(Index item) const {
    return static_cast<T*>(copies) + (item * tiles.order * tiles.order);
  }

  /// An element of the copy. But for LU, it is Hermitian whatever the unused triangle holds.
  template <class T>
  [[nodiscard]] HEADRACE_INLINE T given(Index item, int row, int column) const {
    const auto at = [&](int i, int j) {
      if (tiles.method == Method::upper_cholesky)
        return tiles.matrix<T>(item)[(j * tiles.order) + i];
      return tiles.matrix<T>(item)[(i * tiles.order) + j];
    };
    if (tiles.method == Method::lu || row > column) return at(row, column);
    return row == column ? from_real<T>(real_part(at(row, row))) : conjugate(at(column, row));
  }

  /// The libraries let NaN pass.
  template <class T>
  [[nodiscard]] HEADRACE_INLINE bool has_usable_pivot(Index item, int row) const {
    return is_usable_pivot(tiles.method, copy<T>(item)[row * (tiles.order + 1)]);
  }

  /// An element of the factor's square, once the library is done.
  template <class T>
  [[nodiscard]] HEADRACE_INLINE T factored(Index item, int row, int column) const {
    if (failures[item] != 0) return spoiled<T>();
    if (tiles.method == Method::lu) return copy<T>(item)[(row * tiles.order) + column];
    const bool is_upper = tiles.method == Method::upper_cholesky;
    const int i = is_upper ? column : row;
    const int j = is_upper ? row : column;
    if (i < j) return T{};
    const T element = copy<T>(item)[(j * tiles.order) + i];
    if (i > j) return element;
    return from_real<T>(tiles.method == Method::ldl ? 1 : real_part(element));
  }

  /// An element of the further row that LDL and LU have.
  template <class T>
  [[nodiscard]] HEADRACE_INLINE T appended(Index item, int place) const {
    if (tiles.method == Method::ldl) {
      return failures[item] != 0 ? spoiled<T>() : copy<T>(item)[place * (tiles.order + 1)];
    }
    // Undoes the exchanges, of which none past its own moves a row.
    int row = place;
    for (int k = failures[item] != 0 ? -1 : place; k >= 0; --k) {
      const int other = exchanges[(item * tiles.order) + k] - 1;
      if (row == k || row == other) row = k + other - row;
    }
    return from_real<T>(row);
  }
};

struct LargeSolveBatch {
  SolveBatch tiles;
  const void** factor_pointers;
  void** solution_pointers;
};

#ifdef HEADRACE_ELEMENT

using Element = HEADRACE_ELEMENT;

/// Calls visit(item, row, column) for this thread's element of a dense batch, if it has one.
template <class Visit>
HEADRACE_INLINE void visit_element(unsigned count, unsigned rows, unsigned columns, Visit visit) {
  const unsigned element = (blockIdx.x * blockDim.x) + threadIdx.x;
  const unsigned line = element / columns;
  if (line < count * rows) visit(line / rows, line % rows, element % columns);
}

extern "C" __global__ void copy_matrices(const LargeBatch batch) {
  const int order = batch.tiles.order;
  visit_element(batch.tiles.count, order, order, [&](int item, int column, int row) {
    batch.copy<Element>(item)[(column * order) + row] = batch.given<Element>(item, row, column);
    if (row + column == 0) batch.pointers[item] = batch.copy<Element>(item);
  });
}

extern "C" __global__ void judge_pivots(const LargeBatch batch) {
  visit_element(batch.tiles.count, batch.tiles.order, 1, [&](int item, int row, int) {
    if (!batch.has_usable_pivot<Element>(item, row)) atomicOr(&batch.failures[item], 1);
  });
}

extern "C" __global__ void store_factors(const LargeBatch batch) {
  const int order = batch.tiles.order;
  const int rows = factor_rows(batch.tiles.method, order);
  visit_element(batch.tiles.count, rows, order, [&](int item, int row, int column) {
    batch.tiles.factor<Element>(item)[(row * order) + column] =
        row < order ? batch.factored<Element>(item, row, column)
                    : batch.appended<Element>(item, column);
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

#pragma once

#include "kernels/linalg/arithmetic.cuh"

namespace headrace::linalg {

/// Larger matrices go to cuSOLVER or LAPACK.
inline constexpr int kLargestSmallOrder = 96;

/// What a factorisation makes of a matrix of n rows. If it fails, the factor is all NaN.
enum class Method : UInt8 {
  lower_cholesky,
  upper_cholesky,
  ldl,  // L, and a further row that holds D
  lu,   // L below U, and a further row that says, even on failure, where each row came from
};

constexpr bool is_cholesky(Method method) {
  return method == Method::lower_cholesky || method == Method::upper_cholesky;
}

constexpr int factor_rows(Method method, int order) {
  return is_cholesky(method) ? order : order + 1;
}

/// The LU of a large matrix stays as the libraries leave it. All other factors are row-major.
constexpr bool is_column_major(Method method, int order) {
  return method == Method::lu && order > kLargestSmallOrder;
}

/// Whether a factorisation can go on. A NaN or an infinity anywhere in a matrix reaches some pivot.
template <class T>
HEADRACE_INLINE bool is_usable_pivot(Method method, const T& pivot) {
  constexpr auto kSmallestNormal =
      static_cast<Part<T>>(kSame<Part<T>, float> ? 0x1p-126 : 0x1p-1022);
  const Part<T> size = is_cholesky(method) ? real_part(pivot) : magnitude(pivot);
  return size >= kSmallestNormal && size < static_cast<Part<T>>(scalar::infinity());
}

/// Dense tiles, in C order.
struct FactorBatch {
  const void* matrices;
  void* factors;
  int count;
  int order;
  Method method;

  template <class T>
  [[nodiscard]] HEADRACE_INLINE const T* matrix(Index item) const {
    return static_cast<const T*>(matrices) + (item * order * order);
  }
  template <class T>
  [[nodiscard]] HEADRACE_INLINE T* factor(Index item) const {
    return static_cast<T*>(factors) + (item * factor_rows(method, order) * order);
  }
};

/// Dense tiles, in C order. Each factor has `columns` right-hand sides.
struct SolveBatch {
  const void* factors;
  const void* sides;
  void* solutions;
  int count;
  int order;
  int columns;
  Method method;  // lower_cholesky or lu

  template <class T>
  [[nodiscard]] HEADRACE_INLINE const T* factor(Index item) const {
    return static_cast<const T*>(factors) + (item * factor_rows(method, order) * order);
  }
  /// The right-hand sides' row that belongs with `row` of the factor.
  template <class T>
  [[nodiscard]] HEADRACE_INLINE const T* side_row(Index item, int row) const {
    if (method == Method::lu) {
      row = static_cast<int>(real_part(factor<T>(item)[(order * order) + row]));
    }
    return static_cast<const T*>(sides) + (((item * order) + row) * columns);
  }
  template <class T>
  [[nodiscard]] HEADRACE_INLINE T* solution_row(Index item, int row) const {
    return static_cast<T*>(solutions) + (((item * order) + row) * columns);
  }
};

}  // namespace headrace::linalg

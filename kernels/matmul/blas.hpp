#pragma once

#include <cblas.h>

#include "kernels/common/types.cuh"
#include "kernels/scalar/arithmetic.cuh"

namespace headrace {

/// A matrix in row-major storage, as one side of a product.
template <class T>
struct BlasMatrix {
  const T* data;
  Index pitch;
  bool transposed;
  bool conjugated;

  [[nodiscard]] Index row_step() const { return transposed ? 1 : pitch; }
  [[nodiscard]] Index column_step() const { return transposed ? pitch : 1; }
  /// What lies from this row and column on.
  [[nodiscard]] BlasMatrix from(Index row, Index column) const {
    return {data + (row * row_step()) + (column * column_step()), pitch, transposed, conjugated};
  }
  [[nodiscard]] CBLAS_TRANSPOSE action() const {
    if (transposed) return conjugated ? CblasConjTrans : CblasTrans;
    return conjugated ? CblasConjNoTrans : CblasNoTrans;
  }
};

/// `c` = `a` × `b`, plus `c` if it `adds`. If not, what `c` held is never read.
template <class T>
struct BlasProduct {
  Index m;
  Index n;
  Index k;
  BlasMatrix<T> a;
  BlasMatrix<T> b;
  T* c;
  Index c_pitch;
  bool adds;

  void run() const {
    if (n == 1 && !b.conjugated) {
      times_vector(a, m, b.data, b.row_step(), c_pitch);
    } else if (m == 1 && !a.conjugated) {
      times_vector({b.data, b.pitch, !b.transposed, b.conjugated}, n, a.data, a.column_step(), 1);
    } else {
      routine(cblas_sgemm, cblas_dgemm, cblas_cgemm, cblas_zgemm)(
          CblasRowMajor, a.action(), b.action(), m, n, k, factor(true), a.data, a.pitch, b.data,
          b.pitch, factor(adds), c, c_pitch);
    }
  }

  /// Only the lower triangle, where `b` is the transpose of `a`.
  void run_lower() const {
    if constexpr (ComplexNumber<T>) {
      if (a.conjugated || b.conjugated) {
        routine(nullptr, nullptr, cblas_cherk, cblas_zherk)(CblasRowMajor, CblasLower, a.action(),
                                                            n, k, 1, a.data, a.pitch, adds ? 1 : 0,
                                                            c, c_pitch);
        return;
      }
    }
    routine(cblas_ssyrk, cblas_dsyrk, cblas_csyrk, cblas_zsyrk)(
        CblasRowMajor, CblasLower, a.action(), n, k, factor(true), a.data, a.pitch, factor(adds), c,
        c_pitch);
  }

 private:
  static auto routine(auto s, auto d, auto c, auto z) {
    if constexpr (kSame<T, float>) return s;
    if constexpr (kSame<T, double>) return d;
    if constexpr (kSame<T, Complex<float>>) return c;
    if constexpr (kSame<T, Complex<double>>) return z;
  }

  /// One or zero. BLAS takes complex numbers by address.
  static auto factor(bool is_one) {
    static constexpr T kZero{};
    static constexpr T kOne{1};
    const T* value = is_one ? &kOne : &kZero;
    if constexpr (ComplexNumber<T>) {
      return value;
    } else {
      return *value;
    }
  }

  [[nodiscard]] T dot(const BlasMatrix<T>& row, const T* vector, Index step) const {
    T sum{};
    if constexpr (ComplexNumber<T>) {
      (row.conjugated ? routine(nullptr, nullptr, cblas_cdotc_sub, cblas_zdotc_sub)
                      : routine(nullptr, nullptr, cblas_cdotu_sub, cblas_zdotu_sub))(
          k, row.data, row.column_step(), vector, step, &sum);
    } else {
      sum = routine(cblas_sdot, cblas_ddot, nullptr, nullptr)(k, row.data, row.column_step(),
                                                              vector, step);
    }
    return sum;
  }

  void times_vector(const BlasMatrix<T>& matrix, Index rows, const T* vector, Index step,
                    Index c_step) const {
    // Cleared here, since not every release of OpenBLAS drops a NaN that it scales by zero.
    for (Index row = 0; row < rows && !adds; ++row) c[row * c_step] = {};
    if (rows == 1) {
      *c = scalar::add(*c, dot(matrix, vector, step));
      return;
    }
    routine(cblas_sgemv, cblas_dgemv, cblas_cgemv, cblas_zgemv)(
        CblasRowMajor, matrix.action(), matrix.transposed ? k : rows, matrix.transposed ? rows : k,
        factor(true), matrix.data, matrix.pitch, vector, step, factor(true), c, c_step);
  }
};

}  // namespace headrace

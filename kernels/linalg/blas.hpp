#pragma once

// OpenBLAS's column-major routines, for each element type.

#include <cblas.h>
#include <f77blas.h>

#include <string>

#include "kernels/common/blas_threads.hpp"
#include "kernels/linalg/arithmetic.cuh"

namespace headrace::linalg {

template <class T>
class Blas {
 public:
  Blas() { keep_blas_to_the_calling_thread(); }

  /// `form` is trsm's side, triangle, transposition and diagonal: "LUCN".
  void solve(std::string form, blasint rows, blasint columns, const T* triangle,
             blasint triangle_pitch, T* sides, blasint sides_pitch) const {
    T one = from_real<T>(1);
    typed(strsm_, dtrsm_, ctrsm_, ztrsm_)(form.data(), &form[1], &form[2], &form[3], &rows,
                                          &columns, parts(&one), parts(triangle), &triangle_pitch,
                                          parts(sides), &sides_pitch);
  }

  /// c -= a × b, where c is square.
  void subtract_product(blasint order, blasint terms, const T* a, const T* b, T* c,
                        blasint pitch) const {
    char plain = 'N';
    T one = from_real<T>(1);
    T minus_one = from_real<T>(-1);
    typed(sgemm_, dgemm_, cgemm_, zgemm_)(&plain, &plain, &order, &order, &terms, parts(&minus_one),
                                          parts(a), &pitch, parts(b), &pitch, parts(&one), parts(c),
                                          &pitch);
  }

  /// These two return whether they found nothing wrong.
  bool cholesky(char triangle, blasint order, T* matrix) const {
    blasint failure = 0;
    typed(spotrf_, dpotrf_, cpotrf_, zpotrf_)(&triangle, &order, parts(matrix), &order, &failure);
    return failure == 0;
  }
  bool lu(blasint order, T* matrix, blasint* exchanges) const {
    blasint failure = 0;
    typed(sgetrf_, dgetrf_, cgetrf_, zgetrf_)(&order, &order, parts(matrix), &order, exchanges,
                                              &failure);
    return failure == 0;
  }

 private:
  static auto typed(auto s, auto d, auto c, auto z) {
    if constexpr (kSame<Part<T>, float>) {
      return TwoParts<T> ? c : s;
    } else {
      return TwoParts<T> ? z : d;
    }
  }

  /// Fortran has no const.
  static Part<T>* parts(const T* data) { return reinterpret_cast<Part<T>*>(const_cast<T*>(data)); }
};

}  // namespace headrace::linalg

#pragma once

#include "kernels/scalar/arithmetic.cuh"

namespace headrace {

template <Real T>
HEADRACE_INLINE void multiply_add(T& sum, T a, T b) {
  sum = ::fma(a, b, sum);
}

template <Real T>
HEADRACE_INLINE void multiply_add(Complex<T>& sum, Complex<T> a, Complex<T> b) {
  sum.re = ::fma(-a.im, b.im, ::fma(a.re, b.re, sum.re));
  sum.im = ::fma(a.im, b.re, ::fma(a.re, b.im, sum.im));
}

}  // namespace headrace

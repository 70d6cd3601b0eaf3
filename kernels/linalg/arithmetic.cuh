#pragma once

// Arithmetic that reads the same for real and complex elements. On the CPU, an element's parts may
// also be vectors, with a lane for each of several matrices.

#include "kernels/scalar/traits.cuh"

#ifdef __CUDACC__
#define HEADRACE_UNROLL _Pragma("unroll")
#endif

namespace headrace::linalg {

template <class T>
concept TwoParts = requires(T x) { x.im; };

template <class T>
HEADRACE_INLINE auto real_part(const T& x) {
  if constexpr (TwoParts<T>) {
    return x.re;
  } else {
    return x;
  }
}

template <class T>
using Part = decltype(real_part(T{}));

template <class T>
HEADRACE_INLINE T from_real(Part<T> x) {
  if constexpr (TwoParts<T>) {
    return {x, Part<T>{}};
  } else {
    return x;
  }
}

template <class T>
HEADRACE_INLINE T conjugate(const T& x) {
  if constexpr (TwoParts<T>) {
    return {x.re, -x.im};
  } else {
    return x;
  }
}

template <class T>
HEADRACE_INLINE T scaled(const T& x, Part<T> factor) {
  if constexpr (TwoParts<T>) {
    return {x.re * factor, x.im * factor};
  } else {
    return x * factor;
  }
}

/// c - a × b
template <class T>
HEADRACE_INLINE T minus_product(const T& c, const T& a, const T& b) {
#ifdef __CUDACC__
  if constexpr (TwoParts<T>) {
    return {fma(a.im, b.im, fma(-a.re, b.re, c.re)), fma(-a.im, b.re, fma(-a.re, b.im, c.im))};
  } else {
    return fma(-a, b, c);
  }
#else
  if constexpr (TwoParts<T>) {
    return {c.re - ((a.re * b.re) - (a.im * b.im)), c.im - ((a.re * b.im) + (a.im * b.re))};
  } else {
    return c - (a * b);
  }
#endif
}

template <class T>
HEADRACE_INLINE T product(const T& a, const T& b) {
  if constexpr (TwoParts<T>) {
    return {minus_product(a.re * b.re, a.im, b.im), minus_product(a.re * b.im, -a.im, b.re)};
  } else {
    return a * b;
  }
}

/// By Smith's method, which squares neither part.
template <class T>
HEADRACE_INLINE T reciprocal(const T& x) {
  if constexpr (TwoParts<T>) {
    const bool is_flat = fabs(x.re) >= fabs(x.im);
    const Part<T> large = is_flat ? x.re : x.im;
    const Part<T> small = is_flat ? x.im : x.re;
    const Part<T> ratio = small / large;
    const Part<T> inverse = 1 / (large + (small * ratio));
    return is_flat ? T{inverse, -ratio * inverse} : T{ratio * inverse, -inverse};
  } else {
    return 1 / x;
  }
}

/// What LAPACK compares to choose a pivot.
template <class T>
HEADRACE_INLINE Part<T> magnitude(const T& x) {
  if constexpr (TwoParts<T>) {
    return fabs(x.re) + fabs(x.im);
  } else {
    return fabs(x);
  }
}

/// NaN in every part.
template <class T>
HEADRACE_INLINE T spoiled() {
  const auto nan = static_cast<Part<T>>(scalar::not_a_number());
  if constexpr (TwoParts<T>) {
    return {nan, nan};
  } else {
    return nan;
  }
}

}  // namespace headrace::linalg

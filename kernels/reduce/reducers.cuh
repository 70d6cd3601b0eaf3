#pragma once

// The folds, for both back ends. A reducer's value-initialised State is empty; `add` takes one
// element, `merge` another state, and `finish` writes element `at` of the result.

#include "kernels/reduce/extremes.cuh"
#include "kernels/reduce/sink.cuh"
#include "kernels/scalar/scalar.cuh"

namespace headrace {

template <class T>
inline constexpr int kParts = ComplexNumber<T> ? 2 : 1;

template <class T>
HEADRACE_INLINE double part_of(T x, [[maybe_unused]] int part) {
  if constexpr (ComplexNumber<T>) {
    return part == 0 ? x.re : x.im;
  } else {
    return x;
  }
}

HEADRACE_INLINE void store_rounded(const FoldSettings& settings, void* result, Index at, double x) {
  if (settings.single_precision) {
    static_cast<float*>(result)[at] = static_cast<float>(x);
  } else {
    static_cast<double*>(result)[at] = x;
  }
}

/// A sum that keeps what each addition rounds away (Knuth's two-sum).
struct CompensatedSum {
  double sum;
  double lost;

  HEADRACE_INLINE void add(double x) {
    const double next = sum + x;
    const double taken = next - sum;
    lost += (sum - (next - taken)) + (x - taken);
    sum = next;
  }
  // An infinity makes `lost` NaN, and needs no correction.
  [[nodiscard]] HEADRACE_INLINE double value() const { return lost == lost ? sum + lost : sum; }
};

template <class T, bool kMean>
struct FloatingSum {
  using Element = T;
  struct State {
    CompensatedSum parts[kParts<T>];  // NOLINT(modernize-avoid-c-arrays): NVRTC has no std
    Index count;
  };

  static HEADRACE_INLINE void add(const FoldSettings& settings, State& state, T x, Index /*at*/) {
    if constexpr (kMean) {
      if (settings.skip_nan && scalar::isnan(x)) return;
      ++state.count;
    }
    for (int part = 0; part < kParts<T>; ++part) {
      // float64 alone has 29 bits to spare for float32, and merges are compensated.
      if constexpr (kOneOf<T, float, Complex<float>>) {
        state.parts[part].sum += part_of(x, part);
      } else {
        state.parts[part].add(part_of(x, part));
      }
    }
  }

  static HEADRACE_INLINE void merge(const FoldSettings& /*settings*/, State& into, const State& s) {
    into.count += s.count;
    for (int part = 0; part < kParts<T>; ++part) {
      into.parts[part].add(s.parts[part].sum);
      into.parts[part].lost += s.parts[part].lost;
    }
  }

  static HEADRACE_INLINE void finish(const FoldSettings& settings, const State& state, void* result,
                                     Index at) {
    const double divisor = kMean ? static_cast<double>(state.count) : 1;
    for (int part = 0; part < kParts<T>; ++part) {
      store_rounded(settings, result, (at * kParts<T>)+part, state.parts[part].value() / divisor);
    }
  }
};

/// Signed integers wrap as unsigned ones do, so both fold as UInt64.
template <class T, bool kProduct>
struct IntegerFold {
  using Element = T;
  struct State {
    UInt64 value = kProduct ? 1 : 0;
  };

  static HEADRACE_INLINE void add(const FoldSettings& settings, State& state, T x, Index /*at*/) {
    merge(settings, state, State{static_cast<UInt64>(x)});
  }
  static HEADRACE_INLINE void merge(const FoldSettings& /*settings*/, State& into, const State& s) {
    into.value = kProduct ? into.value * s.value : into.value + s.value;
  }
  static HEADRACE_INLINE void finish(const FoldSettings& /*settings*/, const State& state,
                                     void* result, Index at) {
    static_cast<UInt64*>(result)[at] = state.value;
  }
};

HEADRACE_INLINE double widened(double x) { return x; }
template <class T>
HEADRACE_INLINE Complex<double> widened(Complex<T> x) {
  return {x.re, x.im};
}

template <class T>
struct FloatingProduct {
  using Element = T;
  struct State {
    decltype(widened(T{})) value;
    Index count;  // 1 + 0j is no identity once a part is infinite, so emptiness is kept apart
  };

  static HEADRACE_INLINE void add(const FoldSettings& settings, State& state, T x, Index /*at*/) {
    merge(settings, state, State{widened(x), 1});
  }
  static HEADRACE_INLINE void merge(const FoldSettings& /*settings*/, State& into, const State& s) {
    if (s.count == 0) return;
    into = {into.count == 0 ? s.value : scalar::multiply(into.value, s.value),
            into.count + s.count};
  }
  static HEADRACE_INLINE void finish(const FoldSettings& settings, const State& state, void* result,
                                     Index at) {
    for (int part = 0; part < kParts<T>; ++part) {
      store_rounded(settings, result, (at * kParts<T>)+part, part_of(state.value, part));
    }
  }
};

/// Sums of deviations from a centre: at first one of the elements, and the mean after each merge.
/// With the centre among the data little cancels, and unlike Welford's method `add` never divides.
template <class T>
struct Variance {
  using Element = T;
  struct Moments {
    double centre;
    double first;
    double second;

    HEADRACE_INLINE void recentre(double count, double to) {
      const double shift = centre - to;
      *this = {to, first + (count * shift), second + (shift * ((2 * first) + (count * shift)))};
    }
  };
  struct State {
    Moments parts[kParts<T>];  // NOLINT(modernize-avoid-c-arrays): NVRTC has no std
    double count;
  };

  static HEADRACE_INLINE void add(const FoldSettings& settings, State& state, T x, Index /*at*/) {
    if (settings.skip_nan && scalar::isnan(x)) return;
    for (int part = 0; part < kParts<T>; ++part) {
      Moments& moments = state.parts[part];
      if (state.count == 0) moments.centre = part_of(x, part);
      const double deviation = part_of(x, part) - moments.centre;
      moments.first += deviation;
      moments.second += deviation * deviation;
    }
    ++state.count;
  }

  static HEADRACE_INLINE void merge(const FoldSettings& /*settings*/, State& into, const State& s) {
    if (s.count == 0) return;
    if (into.count == 0) {
      into = s;
      return;
    }
    const double count = into.count + s.count;
    for (int part = 0; part < kParts<T>; ++part) {
      Moments& a = into.parts[part];
      Moments b = s.parts[part];
      const double mean =
          a.centre + ((a.first + b.first + (s.count * (b.centre - a.centre))) / count);
      a.recentre(into.count, mean);
      b.recentre(s.count, mean);
      a = {mean, a.first + b.first, a.second + b.second};
    }
    into.count = count;
  }

  static HEADRACE_INLINE void finish(const FoldSettings& settings, const State& state, void* result,
                                     Index at) {
    double squares = 0;
    for (const Moments& moments : state.parts) {
      const double part = moments.second - (moments.first * (moments.first / state.count));
      // Where the elements are finite, only squares that have overflowed can give NaN.
      const bool overflowed =
          scalar::isnan(part) && scalar::isfinite(moments.first) && state.count > 0;
      squares += overflowed ? scalar::infinity() : part;
    }
    squares = squares < 0 ? 0 : squares;
    // With no degree of freedom, NumPy's var divides by zero and its nanvar gives NaN.
    const double freedom = state.count > settings.ddof ? state.count - settings.ddof : 0;
    if (freedom == 0 && settings.skip_nan) squares = 0;
    store_rounded(settings, result, at, squares / freedom);
  }
};

}  // namespace headrace

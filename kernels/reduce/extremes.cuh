#pragma once

// The reducers of min, max, argmin and argmax.

#include "kernels/reduce/sink.cuh"
#include "kernels/scalar/scalar.cuh"

namespace headrace {

/// The extreme value alone, which takes no branch and so keeps up with memory.
template <class T, bool kLargest>
struct Bound {
  using Element = T;
  struct alignas(sizeof(T) < 4 ? 4 : sizeof(T)) State {
    T value;
    bool is_set;
  };

  static HEADRACE_INLINE void add(const FoldSettings& settings, State& state, T x, Index /*at*/) {
    const bool passes = kLargest ? state.value < x : x < state.value;
    const bool nan_decides = scalar::isnan(settings.skip_nan ? state.value : x);
    state = {!state.is_set || passes || nan_decides ? x : state.value, true};
  }
  static HEADRACE_INLINE void merge(const FoldSettings& settings, State& into, const State& s) {
    if (s.is_set) add(settings, into, s.value, 0);
  }
  static HEADRACE_INLINE void finish(const FoldSettings& /*settings*/, const State& state,
                                     void* result, Index at) {
    static_cast<T*>(result)[at] = state.value;
  }
};

/// Ties go to the lower position, so the result does not depend on the order of merging.
template <class T, bool kLargest>
struct Extreme {
  using Element = T;
  struct State {
    T value;
    Index position = -1;
  };

  static HEADRACE_INLINE bool beats(const FoldSettings& settings, const State& a, const State& b) {
    if (b.position < 0) return true;
    const bool a_is_nan = scalar::isnan(a.value);
    const bool b_is_nan = scalar::isnan(b.value);
    if (a_is_nan != b_is_nan) return a_is_nan != settings.skip_nan;
    if (!a_is_nan && scalar::less(a.value, b.value)) return !kLargest;
    if (!a_is_nan && scalar::less(b.value, a.value)) return kLargest;
    return a.position < b.position;
  }

  static HEADRACE_INLINE void add(const FoldSettings& settings, State& state, T x, Index at) {
    if (beats(settings, State{x, at}, state)) state = {x, at};
  }
  static HEADRACE_INLINE void merge(const FoldSettings& settings, State& into, const State& s) {
    if (s.position >= 0 && beats(settings, s, into)) into = s;
  }
  static HEADRACE_INLINE void finish(const FoldSettings& settings, const State& state, void* result,
                                     Index at) {
    if (!settings.position) {
      static_cast<T*>(result)[at] = state.value;
    } else {
      const bool all_nan = settings.skip_nan && scalar::isnan(state.value);
      static_cast<Index*>(result)[at] = all_nan ? -1 : state.position;
    }
  }
};

}  // namespace headrace

#pragma once

#include "core/base/units.hpp"

namespace headrace::ranking {

template <class T, class Value>
void generate_row_plainly(T* row, Index count, Value value) {
#pragma omp simd
  for (Index i = 0; i < count; ++i) row[i] = value(i);
}

#ifdef __x86_64__
/// The x86-64 baseline has no minimum of 32-bit integers, and no comparison of 64-bit ones.
template <class T, class Value>
[[gnu::target("avx2"), gnu::flatten]] void generate_row_with_avx2(T* row, Index count,
                                                                  Value value) {
  generate_row_plainly(row, count, value);
}
#endif

/// Sets row[i] = value(i), in vectors. No value may depend on another element of the row.
template <class T, class Value>
void generate_row(T* row, Index count, Value value) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return generate_row_with_avx2(row, count, value);
#endif
  generate_row_plainly(row, count, value);
}

}  // namespace headrace::ranking

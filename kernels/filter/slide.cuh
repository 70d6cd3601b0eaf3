#pragma once

// What one GPU thread does with a run of consecutive results.

#include "kernels/filter/brick.cuh"

namespace headrace::linear {

/// sums[i] += weights[k] * line[(i + k) * stride], for k from 0 up to `taps`. Each element is
/// loaded once, into a ring of registers.
template <Weighting kWeighting, int kTurnsUnrolled, int kRun, class Sum, class Held>
HEADRACE_INLINE void slide(Sum (&sums)[kRun], const Held* line, int stride, const Sum* weights,
                           int taps) {
  Sum ring[kRun];
#pragma unroll
  for (int i = 0; i < kRun - 1; ++i) ring[i] = line[i * stride];

  const auto turn = [&](int first, int count) {
#pragma unroll
    for (int k = 0; k < kRun; ++k) {
      if (k == count) break;
      ring[(k + kRun - 1) % kRun] = line[(first + k + kRun - 1) * stride];
      const Sum weight = kWeighting == Weighting::box ? 1 : weights[first + k];
      if (kWeighting == Weighting::dense && weight == 0) continue;
#pragma unroll
      for (int i = 0; i < kRun; ++i) sums[i] = fma(weight, ring[(k + i) % kRun], sums[i]);
    }
  };
  const int whole_turns = taps / kRun * kRun;
#pragma unroll kTurnsUnrolled
  for (int first = 0; first < whole_turns; first += kRun) turn(first, kRun);
  turn(whole_turns, taps - whole_turns);
}

/// For a small whole divisor, one correction makes the product with its reciprocal round as the
/// quotient does, at a fraction of the cost.
template <class Sum, int kRun>
HEADRACE_INLINE void divide(Sum (&sums)[kRun], Sum divisor, Sum reciprocal) {
#pragma unroll
  for (Sum& sum : sums) {
    const Sum rough = sum * reciprocal;
    const Sum corrected = fma(fma(-rough, divisor, sum), reciprocal, rough);
    sum = corrected == corrected ? corrected : rough;  // correcting an infinity gives NaN
  }
}

}  // namespace headrace::linear

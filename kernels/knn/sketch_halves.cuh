#pragma once

// Makes the float16 sketches that bound.cuh describes.

#include "kernels/knn/sketch_layout.cuh"

namespace headrace::knn {

inline constexpr double kHalfRounding = 0x1p-11 + 0x1p-23;  // by way of float32

/// Of the warp's values, none of which is NaN.
template <class T>
HEADRACE_INLINE T warp_median(T value) {
  const int lane = threadIdx.x % 32;
  int rank = 0;
  for (int other = 0; other < 32; ++other) {
    const T theirs = __shfl_sync(~0U, value, other);
    rank += theirs < value || (theirs == value && other < lane) ? 1 : 0;
  }
  return __shfl_sync(~0U, value, __ffs(__ballot_sync(~0U, rank == 16)) - 1);
}

/// Finds the centre and the scale, in one block with a warp, and in each warp a lane, per sample.
extern "C" __global__ void __launch_bounds__(kSamples* kSamples)
    survey(const __grid_constant__ Round round) {
  __shared__ double factors[kSamples];
  __shared__ int reaches[kSamples];  // the bits of floats, which order alike
  const int warp = threadIdx.x / 32;
  const int lane = threadIdx.x % 32;
  const int dimension = static_cast<int>(round.dimension);
  const auto sample = [&](int number) { return round.in_tile<Element>(round.tile_row(number)); };

  const double factor =
      kMetric == Metric::cosine ? normaliser(squared_length(sample(warp), dimension, 32)) : 1;
  if (lane == 0) {
    factors[warp] = factor;
    reaches[warp] = 0;
  }
  __syncthreads();
  const Element* row = sample(lane);
  float reach = 0;
  for (int i = warp; i < dimension; i += kSamples) {
    const double x = tamed(scalar::cast<double>(row[i]) * factors[lane]);
    const double centre = warp_median(x);
    if (lane == 0) round.sieve.centre[i] = centre;
    reach = fmaxf(reach, static_cast<float>(fabs(x - centre)));
  }
  atomicMax(&reaches[lane], __float_as_int(reach));
  __syncthreads();
  const double scale = scale_for(__int_as_float(warp_median(reaches[lane])));
  if (threadIdx.x == 0) *round.sieve.scale = scale;
}

template <bool kIsQuery>
HEADRACE_INLINE void sketch(const Round& round) {
  using Maker = Sketcher<kMetric, kIsQuery>;
  const Sieve& sieve = round.sieve;
  const SketchedVector<Half, kIsQuery> vector(round);
  const int dimension = static_cast<int>(round.dimension);
  const Maker maker(*sieve.scale, Maker::kNormalises
                                      ? squared_length(vector.elements, dimension, kSketchLanes)
                                      : 1);

  SketchSums sums;
  vector.store([&](Element x, int place) {
    const double centre = __ldg(sieve.centre + place);
    const double exact = maker.element(scalar::cast<double>(x), centre);
    sums.squares += exact * exact;
    if constexpr (Maker::kIsUncentred) {
      sums.along_centre += exact * centre;
      sums.centre_squares += centre * centre;
    }
    return scalar::narrow<Half>(storable(exact));
  });
  sums = {team_sum(sums.squares, kSketchLanes), team_sum(sums.along_centre, kSketchLanes),
          team_sum(sums.centre_squares, kSketchLanes)};

  if (threadIdx.x % kSketchLanes != 0) return;
  if constexpr (!kIsQuery) {
    static_cast<float*>(sieve.biases)[vector.number] = maker.bias(sums, dimension, kHalfRounding);
  } else if (vector.number < round.query_count) {
    sieve.gates[vector.number] = maker.gate(sums, dimension, kHalfRounding);
  }
}

extern "C" __global__ void sketch_queries(const __grid_constant__ Round round) {
  sketch<true>(round);
}

extern "C" __global__ void sketch_rows(const __grid_constant__ Round round) {
  sketch<false>(round);
}

}  // namespace headrace::knn

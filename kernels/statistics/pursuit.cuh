#pragma once

#include "kernels/statistics/binners.cuh"

namespace headrace {

/// Finds one more digit of each key that is sought. A target is the prefix that is known of such a
/// key, and its rank among the keys with that prefix.
struct Pursuit {
  const UInt64* counts;    // [line][bin], of a DigitBinner
  const UInt64* targets;   // [prefixes, then ranks][line]
  const UInt64* prefixes;  // the binner's guide, or null
  UInt64* result;          // as the targets; after the last digit, a prefix is a number's bits
  UInt32 lines;
  UInt32 sought;  // in each line
  UInt32 bins;
  KeyDigit digit;

  [[nodiscard]] HEADRACE_INLINE UInt32 size() const { return sought * lines; }
  [[nodiscard]] HEADRACE_INLINE UInt64 rank(UInt32 target) const {
    return targets[size() + target];
  }

  [[nodiscard]] HEADRACE_INLINE const UInt64* counts_of(UInt32 target) const {
    const UInt32 line = target % lines;
    const UInt32 entry = prefixes == nullptr
                             ? 0
                             : last_entry_within(prefixes + line, sought, lines, targets[target]);
    return counts + (line * bins) + (entry << digit.width);
  }

  /// Which of `size` bins holds the element of this rank, which becomes its rank in that bin. In a
  /// line that is all NaN, none may.
  static HEADRACE_INLINE UInt32 bin_holding(UInt64& rank, const UInt64* counts, UInt32 size) {
    UInt32 bin = 0;
    for (; bin + 1 < size && counts[bin] <= rank; ++bin) rank -= counts[bin];
    return bin;
  }

  HEADRACE_INLINE void advance(UInt32 target, UInt32 found, UInt64 rank) const {
    const UInt64 prefix = (targets[target] << digit.width) | found;
    result[target] = digit.shift == 0 ? digit.code.decode(prefix) : prefix;
    result[size() + target] = rank;
  }
};

#ifdef __CUDACC__
/// A block for each target. Each thread sums a stretch of the bins, and the first searches the
/// sums.
extern "C" __global__ void __launch_bounds__(256) pursue(const __grid_constant__ Pursuit pursuit) {
  __shared__ UInt64 sums[256];
  const UInt64* counts = pursuit.counts_of(blockIdx.x);
  const UInt32 stretch = pursuit.digit.values() / blockDim.x;
  UInt64 sum = 0;
  for (UInt32 i = 0; i < stretch; ++i) sum += counts[(threadIdx.x * stretch) + i];
  sums[threadIdx.x] = sum;
  __syncthreads();
  if (threadIdx.x != 0) return;
  UInt64 rank = pursuit.rank(blockIdx.x);
  const UInt32 first = Pursuit::bin_holding(rank, sums, blockDim.x) * stretch;
  const UInt32 found = first + Pursuit::bin_holding(rank, counts + first, stretch);
  pursuit.advance(blockIdx.x, found, rank);
}
#endif

}  // namespace headrace

#pragma once

// Device code for footprints that no network serves. A thread scans the window of one result.

#include "kernels/rank/pad.cuh"
#include "kernels/rank/runs.cuh"

namespace headrace::ranking {

struct Scan {
  Frame frame;
  Runs runs;
};

/// A thread for each element of the footprint. No result depends on the order of the list.
template <int kDimensions>
HEADRACE_INLINE void list_runs(const Scan& scan) {
  if (thread_number() >= scan.runs.volume) return;
  const Run run = scan.runs.starting_at(thread_number(), scan.frame, kDimensions);
  if (run.length == 0) return;
  scan.runs.list[atomicAdd(&scan.runs.totals->runs, 1)] = run;
  atomicAdd(&scan.runs.totals->elements, run.length);
}

/// Calls visit(key, element of the footprint) throughout a window.
template <class Key, class Visit>
HEADRACE_INLINE void visit_window(const Runs& runs, const Key* corner, Visit visit) {
  const UInt32 count = runs.totals->runs;
  for (UInt32 r = 0; r < count; ++r) {
    const Run run = runs.list[r];
    const Key* keys = corner + run.key;
#pragma unroll 4
    for (UInt32 i = 0; i < run.length; ++i) visit(keys[i], run.element + i);
  }
}

struct Greatest {
  template <class Key>
  static HEADRACE_INLINE Key in(const Runs& runs, const Key* corner, bool /*has_nan*/) {
    Key best = kBottom<Key>;
    visit_window(runs, corner, [&](Key key, UInt32) { best = greater(best, key); });
    return best;
  }
};

struct Highest {
  static HEADRACE_INLINE Int64 in(const Runs& runs, const Int64* corner, bool /*has_nan*/) {
    Int64 best = kBottom<Int64>;
    visit_window(runs, corner, [&](Int64 key, UInt32 element) {
      best = greater(best, raised(key, runs.heights[element]));
    });
    return best;
  }
};

/// Narrows a range of keys round the one that is wanted, by histograms of the window.
template <int kThreads>
struct Ranked {
  static constexpr int kBinBits = 5;
  static constexpr int kBins = 1 << kBinBits;

  template <class Key>
  static HEADRACE_INLINE Key in(const Runs& runs, const Key* corner, bool has_nan) {
    // A column for each thread keeps it to a bank of its own.
    __shared__ UInt32 bins[kBins][kThreads];
    using Distance = decltype(scalar::modular(Key{}));

    Key least = kTop<Key>;
    Key greatest = kBottom<Key>;
    visit_window(runs, corner, [&](Key key, UInt32) {
      least = lesser(least, key);
      greatest = greater(greatest, key);
    });
    if (least >= greatest || (has_nan && greatest == kTop<Key>)) return greatest;

    auto rank = static_cast<UInt32>(runs.rank.among(runs.totals->elements));
    Distance low = scalar::modular(least);
    Distance span = scalar::modular(greatest) - low;
    bool is_alone = false;
    while (span > 0 && !is_alone) {
      const int shift = greater(0, 64 - __clzll(span) - kBinBits);
      for (int bin = 0; bin < kBins; ++bin) bins[bin][threadIdx.x] = 0;
      visit_window(runs, corner, [&](Key key, UInt32) {
        const Distance distance = scalar::modular(key) - low;
        if (distance <= span) atomicAdd(&bins[distance >> shift][threadIdx.x], 1);
      });
      Distance bin = 0;
      for (; rank >= bins[bin][threadIdx.x]; ++bin) rank -= bins[bin][threadIdx.x];
      is_alone = bins[bin][threadIdx.x] == 1;
      low += bin << shift;
      span = lesser(span - (bin << shift), (Distance{1} << shift) - 1);
    }
    if (span == 0) return static_cast<Key>(low);

    Distance nearest = span;
    visit_window(runs, corner,
                 [&](Key key, UInt32) { nearest = lesser(nearest, scalar::modular(key) - low); });
    return static_cast<Key>(low + nearest);
  }
};

template <class T, int kDimensions, class Choice>
HEADRACE_INLINE void scan_window(const Scan& scan) {
  const Frame& frame = scan.frame;
  if (thread_number() >= frame.block_count) return;
  const Place place = frame.place_of(thread_number(), kDimensions);
  const auto* corner = static_cast<const KeyOf<T>*>(frame.keys) + place.key;
  const KeyOf<T> key = Choice::in(scan.runs, corner, !scalar::Integral<T>);
  static_cast<T*>(frame.result)[place.result] = value_of<T>(key, frame.reversed);
}

}  // namespace headrace::ranking

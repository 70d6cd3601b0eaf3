#pragma once

#include "kernels/sort/lines.cuh"

namespace headrace {

/// A Nest (nest.hpp) over a gather's tiles. The result is dense.
struct GatherWalk {
  static constexpr int kMostLoops = 8;

  struct Offsets {
    Int32 source;
    Int32 place;
    Int32 result;
  };
  struct Loop {
    UInt32 extent;
    TileDivisor by_extent;
    Offsets strides;
  };
  struct Run {
    Offsets first;
    Int32 count;
  };

  const void* source;
  const Int32* places;
  void* result;
  Loop loops[kMostLoops];  // NOLINT(*-avoid-c-arrays): from the innermost, which counts runs
  Int32 rank;
  UInt32 runs;
  Int32 run_length;
  Int32 row_length;
  Offsets row_strides;
  Int32 indexed_stride;

  [[nodiscard]] HEADRACE_INLINE Run run(UInt32 number) const {
    Run found{};
    for (int i = 0; i < rank; ++i) {
      const Loop& loop = loops[i];
      const UInt32 outer = loop.by_extent.quotient(number);
      const auto index = static_cast<Int32>(number - (outer * loop.extent));
      found.first.source += index * loop.strides.source;
      found.first.place += index * loop.strides.place;
      found.first.result += index * loop.strides.result;
      if (i == 0) found.count = row_length - (index * run_length);
      number = outer;
    }
    found.count = found.count < run_length ? found.count : run_length;
    return found;
  }

  template <class Element>
  [[nodiscard]] HEADRACE_INLINE Element pick(const Run& run, Int32 i, Int32 place) const {
    const Int32 at = run.first.source + (i * row_strides.source) + (place * indexed_stride);
    return static_cast<const Element*>(source)[at];
  }
};

}  // namespace headrace

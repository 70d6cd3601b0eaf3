#pragma once

// Sketches lie as the tensor cores take them: [group, chunk, slot], where a chunk is 16 bytes of
// one vector. A team of threads makes each.

#include "kernels/knn/team.cuh"

namespace headrace::knn {

template <class T>
struct alignas(16) Chunk {
  static constexpr int kCount = 16 / sizeof(T);
  T elements[kCount];
};

/// The vector of this thread's team, and where its sketch goes. Those that only pad repeat the
/// last.
template <class T, bool kIsQuery>
class SketchedVector {
 public:
  HEADRACE_INLINE explicit SketchedVector(const Round& round)
      : number(((blockIdx.x * blockDim.x) + threadIdx.x) / kSketchLanes),
        elements(kIsQuery ? round.query<Element>(min(number, round.query_count - 1))
                          : round.in_tile<Element>(round.tile_row(min(number, round.rows - 1)))),
        dimension_(static_cast<int>(round.dimension)),
        chunks_(slices_of(round.dimension, sizeof(T)) * kSliceBytes / 16) {
    // A thread of the sieve holds two columns of every eight. This makes them 16 rows in a run.
    const int place = number % kGroup;
    const int slot = kIsQuery ? place : (place % 16 / 2 * 8) + (place / 16 * 2) + (place % 2);
    void* all = kIsQuery ? round.sieve.query_sketches : round.sieve.row_sketches;
    sketch_ = static_cast<Chunk<T>*>(all) + ((number - place) * chunks_) + slot;
  }

  /// Stores convert(element, its place) for this thread's share, and zeros past the dimension.
  template <class Convert>
  HEADRACE_INLINE void store(Convert convert) const {
    constexpr int kCount = Chunk<T>::kCount;
    constexpr int kWidth = kPack < kCount ? kPack : kCount;
#pragma unroll 2
    for (int index = threadIdx.x % kSketchLanes; index < chunks_; index += kSketchLanes) {
      Chunk<T> chunk{};
#pragma unroll
      for (int at = 0; at < kCount; at += kWidth) {
        const int first = (index * kCount) + at;
        if (first >= dimension_) break;
        const auto pack = *reinterpret_cast<const PackOf<kWidth>*>(elements + first);
#pragma unroll
        for (int e = 0; e < kWidth; ++e)
          chunk.elements[at + e] = convert(pack.elements[e], first + e);
      }
      sketch_[index * kGroup] = chunk;
    }
  }

  const Index number;
  const Element* const elements;

 private:
  int dimension_;
  int chunks_;
  Chunk<T>* sketch_;
};

}  // namespace headrace::knn

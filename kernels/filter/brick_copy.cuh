#pragma once

// How a block of threads copies between a tile and a layer in shared memory. A table holds the
// offset in the tile of each of the layer's rows, and then of each of its columns.

#include "kernels/common/async_copy.cuh"
#include "kernels/filter/brick.cuh"
#include "kernels/scalar/cast.cuh"

namespace headrace::linear {

/// In a table. It outweighs any offset, since no tile is larger.
inline constexpr int kNowhere = -(1 << 30);

/// The elements that one thread copies at a time: kRows by kColumns of them, spread over the layer.
template <int kRows, int kColumns>
class Batch {
 public:
  static constexpr int kSize = kRows * kColumns;

  template <class Action>
  static HEADRACE_INLINE void for_each(const Layer& layer, const int* table, Action action) {
#pragma unroll 1
    for (int top = 0; top < layer.rows; top += kRows * (kBrickThreads / layer.lanes)) {
#pragma unroll 1
      for (int left = 0; left < layer.columns; left += kColumns * layer.lanes) {
        action(Batch(layer, table, top, left));
      }
    }
  }

  /// Calls `action` with the number of each element that the layer has, its place there, and its
  /// offset in the tile.
  template <class Held, class Action>
  HEADRACE_INLINE void visit(Held* layer, Action action) const {
#pragma unroll
    for (int i = 0; i < kSize; ++i) {
      const int row = i / kColumns;
      const int column = i % kColumns;
      if (!has_row_[row] || !has_column_[column]) continue;
      action(i, (layer + first_)[(row * row_step_) + (column * column_step_)],
             row_offsets_[row] + column_offsets_[column]);
    }
  }

 private:
  HEADRACE_INLINE Batch(const Layer& layer, const int* table, int top, int left)
      : row_step_(kBrickThreads / layer.lanes * layer.pitch), column_step_(layer.lanes) {
    const int row = threadIdx.x / static_cast<unsigned>(layer.lanes);
    const int column = threadIdx.x % static_cast<unsigned>(layer.lanes);
    first_ = ((top + row) * layer.pitch) + left + column;
    look_up(has_row_, row_offsets_, table + top, layer.rows - top, row,
            kBrickThreads / layer.lanes);
    look_up(has_column_, column_offsets_, table + layer.rows + left, layer.columns - left, column,
            layer.lanes);
  }

  template <int kCount>
  static HEADRACE_INLINE void look_up(bool (&exists)[kCount], int (&offsets)[kCount],
                                      const int* entries, int count, int lane, int lanes) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      // The first test costs nothing if the layout is constant.
      exists[i] = (i + 1) * lanes <= count || lane < count - (i * lanes);
      offsets[i] = exists[i] ? (entries + lane)[i * lanes] : 0;
    }
  }

  int first_;
  int row_step_;
  int column_step_;
  bool has_row_[kRows];
  bool has_column_[kColumns];
  int row_offsets_[kRows];
  int column_offsets_[kColumns];
};

/// Ends with finish_copies.
template <class Batch, class In, class Held>
HEADRACE_INLINE void start_gather(const Layer& layer, const int* table, const In* input, Held* held,
                                  bool has_outside, Held outside) {
  Batch::for_each(layer, table, [&](const Batch& batch) {
    In values[Batch::kSize];
    batch.visit(held, [&](int i, Held& element, int offset) {
      if (has_outside && offset < 0) return;
      if constexpr (kSame<In, Held>) {
        start_copy(&element, input + offset);
      } else {
        values[i] = input[offset];
      }
    });
    batch.visit(held, [&](int i, Held& element, int offset) {
      if (has_outside && offset < 0) {
        element = outside;
      } else if constexpr (!kSame<In, Held>) {
        element = scalar::cast<Held>(values[i]);
      }
    });
  });
}

template <class Batch, class Held, class Out>
HEADRACE_INLINE void scatter(const Layer& layer, const int* table, const Held* held, Out* results) {
  Batch::for_each(layer, table, [&](const Batch& batch) {
    Out values[Batch::kSize];
    batch.visit(held, [&](int i, Held element, int /*offset*/) {
      values[i] = scalar::cast<Out>(scalar::Integral<Out> ? rint(element) : element);
    });
    batch.visit(held, [&](int i, const Held& /*element*/, int offset) {
      if (offset >= 0) results[offset] = values[i];
    });
  });
}

}  // namespace headrace::linear

#pragma once

#include "kernels/scalar/arithmetic.cuh"

namespace headrace {

/// Some of the lines along the middle axis of a dense tile [outer][length][inner].
struct FourierLines {
  void* data;
  unsigned length;
  unsigned inner;
  unsigned first;
  unsigned count;
  /// If not 0, each line starts the spectrum of so many real values, and symmetry gives the rest.
  unsigned real_length;

  template <class T>
  [[nodiscard]] HEADRACE_INLINE T* start_of(unsigned line) const {
    const unsigned number = first + line;
    return static_cast<T*>(data) + (number / inner * length * inner) + (number % inner);
  }

  /// Zeros follow the end of a line.
  template <class T>
  HEADRACE_INLINE T value_at(const T* start, unsigned index) const {
    const bool is_mirrored = real_length != 0 && index > real_length / 2;
    if (is_mirrored) index = real_length - index;
    if (index >= length) return {};
    T value = start[index * inner];
    if constexpr (ComplexNumber<T>) {
      if (real_length != 0 && (index == 0 || 2 * index == real_length)) value.im = 0;
    }
    return is_mirrored ? scalar::conjugate(value) : value;
  }
};

template <class T>
HEADRACE_INLINE T scaled_by(T value, double scale) {
  if constexpr (ComplexNumber<T>) {
    return {scaled_by(value.re, scale), scaled_by(value.im, scale)};
  } else {
    return value * static_cast<T>(scale);
  }
}

/// Fills the lines of `to`, with zeros where `from` has no more.
struct LineCopy {
  static constexpr unsigned kSide = 32;  // of the square that a block copies
  static constexpr unsigned kRows = 4;   // of threads

  FourierLines from;
  FourierLines to;
  double scale;
};

#ifdef __CUDACC__
/// Through shared memory, so that each side is crossed in the direction in which it is contiguous.
template <class From, class To>
HEADRACE_INLINE void copy_lines(const LineCopy& copy) {
  constexpr unsigned kSide = LineCopy::kSide;
  __shared__ To square[kSide][kSide + 1];
  const auto& [from, to, scale] = copy;
  const unsigned squares = (to.length + kSide - 1) / kSide;
  const unsigned first_line = blockIdx.x / squares * kSide;
  const unsigned first_index = blockIdx.x % squares * kSide;
  const auto for_each = [](const FourierLines& lines, auto action) {
    const auto rows = [](auto row_action) {
#pragma unroll
      for (unsigned row = 0; row < kSide; row += LineCopy::kRows) row_action(row + threadIdx.y);
    };
    if (lines.inner == 1) {
      rows([&](unsigned row) { action(row, threadIdx.x); });
    } else {
      rows([&](unsigned row) { action(threadIdx.x, row); });
    }
  };

  for_each(from, [&](unsigned line, unsigned index) {
    From value{};
    if (first_line + line < copy.from.count) {
      value = copy.from.value_at(copy.from.start_of<From>(first_line + line), first_index + index);
    }
    square[line][index] = scaled_by(scalar::cast<To>(value), copy.scale);
  });
  __syncthreads();
  for_each(to, [&](unsigned line, unsigned index) {
    if (first_line + line >= copy.to.count || first_index + index >= copy.to.length) return;
    copy.to.start_of<To>(first_line + line)[(first_index + index) * copy.to.inner] =
        square[line][index];
  });
}
#endif

}  // namespace headrace

#include "kernels/matmul/tiny.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "kernels/scalar/arithmetic.cuh"

namespace headrace {
namespace {

constexpr int kLongestSide = 8;

template <class T>
T element(const Factor& factor, const T* matrix, Index row, Index column) {
  const T value = matrix[(row * factor.row_step()) + (column * factor.column_step())];
  return factor.conjugated ? scalar::conjugate(value) : value;
}

/// A row of the result, in vector registers as far as it fills them.
template <class T, int kColumns>
struct RowSums {
  using Vector [[gnu::vector_size(16)]] = T;
  static constexpr int kLanes = sizeof(Vector) / sizeof(T);
  static constexpr int kVectors = kColumns / kLanes;

  Vector vectors[kVectors + 1]{};  // NOLINT(*-c-arrays): std::array would drop the attribute
  std::array<T, kLanes> rest{};

  void add(T factor, const T* row) {
#pragma GCC unroll 8
    for (int i = 0; i < kVectors; ++i) {
      Vector values;
      std::memcpy(&values, row + (i * kLanes), sizeof values);
      vectors[i] += factor * values;
    }
#pragma GCC unroll 4
    for (int j = kVectors * kLanes; j < kColumns; ++j) rest[j % kLanes] += factor * row[j];
  }
  [[nodiscard]] T at(int column) const {
    const int lane = column % kLanes;
    return column < kVectors * kLanes ? vectors[column / kLanes][lane] : rest[lane];
  }
};

/// Each part of a factor scales a whole row, so that the loop needs no shuffles.
template <class T, int kColumns>
struct RowSums<Complex<T>, kColumns> {
  RowSums<T, 2 * kColumns> by_re;
  RowSums<T, 2 * kColumns> by_im;

  void add(Complex<T> factor, const Complex<T>* row) {
    by_re.add(factor.re, reinterpret_cast<const T*>(row));
    by_im.add(factor.im, reinterpret_cast<const T*>(row));
  }
  [[nodiscard]] Complex<T> at(int column) const {
    const int re = 2 * column;
    return {by_re.at(re) - by_im.at(re + 1), by_re.at(re + 1) + by_im.at(re)};
  }
};

template <class T, int kColumns>
[[gnu::flatten]] void multiply_tiny(const Gemm& given) {
  const Gemm gemm = given;  // so that no store can seem to change it
  T* result = reinterpret_cast<T*>(gemm.to);
  std::array<T, kLongestSide * kColumns> turned{};
  for (Index matrix = 0; matrix < gemm.batch; ++matrix) {
    const T* a = reinterpret_cast<const T*>(gemm.a.data) + (matrix * gemm.a.stride);
    const T* b = reinterpret_cast<const T*>(gemm.b.data) + (matrix * gemm.b.stride);
    if (gemm.b.transposed) {
      for (Index k = 0; k < gemm.k; ++k) {
        for (int j = 0; j < kColumns; ++j) turned[(k * kColumns) + j] = element(gemm.b, b, k, j);
      }
      b = turned.data();
    }
    for (Index i = 0; i < gemm.m; ++i) {
      RowSums<T, kColumns> row;
      for (Index k = 0; k < gemm.k; ++k) row.add(element(gemm.a, a, i, k), b + (k * kColumns));
#pragma GCC unroll 8
      for (int j = 0; j < kColumns; ++j) *result++ = row.at(j);
    }
  }
}

template <class T, int... kIndex>
TinyProducts loop_for(Index columns, std::integer_sequence<int, kIndex...>) {
  return std::array{multiply_tiny<T, kIndex + 1>...}.at(columns - 1);
}

}  // namespace

TinyProducts tiny_products_for(const Gemm& gemm) {
  if (gemm.batch == 1 || gemm.carried != nullptr) return nullptr;
  if (std::max({gemm.m, gemm.n, gemm.k}) > kLongestSide) return nullptr;
  constexpr auto kWidths = std::make_integer_sequence<int, kLongestSide>();
  if (gemm.dtype == DType::float32) return loop_for<float>(gemm.n, kWidths);
  if (gemm.dtype == DType::float64) return loop_for<double>(gemm.n, kWidths);
  if (gemm.dtype == DType::complex64) return loop_for<Complex<float>>(gemm.n, kWidths);
  if (gemm.dtype == DType::complex128) return loop_for<Complex<double>>(gemm.n, kWidths);
  return nullptr;
}

}  // namespace headrace

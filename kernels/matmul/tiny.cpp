#include "kernels/matmul/tiny.hpp"

#include <array>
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

template <Real T, std::size_t kColumns>
void add_multiple(std::array<T, kColumns>& sums, T factor, const void* row) {
#pragma GCC unroll 16
  for (std::size_t j = 0; j < kColumns; ++j) sums[j] += factor * static_cast<const T*>(row)[j];
}

/// A row of the result, which stays in registers.
template <class T, int kColumns>
struct RowSums {
  std::array<T, kColumns> sums{};

  void add(T factor, const T* row) { add_multiple(sums, factor, row); }
  [[nodiscard]] T at(int column) const { return sums[column]; }
};

/// Each part of a factor scales a whole row, so that the loop needs no shuffles.
template <class T, int kColumns>
struct RowSums<Complex<T>, kColumns> {
  std::array<T, 2 * kColumns> by_re{};
  std::array<T, 2 * kColumns> by_im{};

  void add(Complex<T> factor, const Complex<T>* row) {
    add_multiple(by_re, factor.re, row);
    add_multiple(by_im, factor.im, row);
  }
  [[nodiscard]] Complex<T> at(int column) const {
    const int re = 2 * column;
    return {by_re[re] - by_im[re + 1], by_re[re + 1] + by_im[re]};
  }
};

template <class T, int kColumns>
void multiply_tiny(const Gemm& given) {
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

template <class T>
TinyProducts loop_for(const Gemm& gemm) {
  // Past this, BLAS's wider vectors win.
  constexpr int kMostColumns = kSame<T, Complex<double>> ? 6 : kLongestSide;
  if (gemm.n > kMostColumns) return nullptr;
  return loop_for<T>(gemm.n, std::make_integer_sequence<int, kMostColumns>());
}

}  // namespace

TinyProducts tiny_products_for(const Gemm& gemm) {
  if (gemm.batch == 1 || gemm.carried != nullptr) return nullptr;
  if (gemm.m > kLongestSide || gemm.k > kLongestSide) return nullptr;
  if (gemm.dtype == DType::float32) return loop_for<float>(gemm);
  if (gemm.dtype == DType::float64) return loop_for<double>(gemm);
  if (gemm.dtype == DType::complex64) return loop_for<Complex<float>>(gemm);
  if (gemm.dtype == DType::complex128) return loop_for<Complex<double>>(gemm);
  return nullptr;
}

}  // namespace headrace

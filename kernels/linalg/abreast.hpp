#pragma once

#include <algorithm>
#include <array>
#include <utility>

#include "kernels/linalg/batch.cuh"

namespace headrace::linalg {

/// Declared where it is used, GCC would drop the attribute from template arguments.
template <class Number, int kBytes>
struct VectorOf {
  using type [[gnu::vector_size(kBytes)]] = Number;
};

/// Factors several small matrices at once, each in a lane of the CPU's vectors of `kBytes`. Lanes
/// never meet, so a matrix's result depends neither on its neighbours nor on the vectors' width.
template <class T, int kBytes>
class Abreast {
 public:
  static constexpr int kLanes = kBytes / sizeof(Part<T>);

  explicit Abreast(const FactorBatch& batch)
      : batch_(batch), n_(batch.order), pitch_(batch.order | 1) {}

  /// The matrices from `first` on, as many as there are lanes.
  void factor(Index first) {
    const auto lanes = static_cast<int>(std::min<Index>(kLanes, batch_.count - first));
    // Spare lanes repeat a matrix.
    for (int lane = 0; lane < kLanes; ++lane) {
      matrices_[lane] = batch_.matrix<T>(first + std::min(lane, lanes - 1));
    }
    is_good_.fill(true);
    batch_.method == Method::lu ? factor_pivoted() : factor_hermitian();
    for (int lane = 0; lane < lanes; ++lane) {
      T* factor = batch_.factor<T>(first + lane);
      batch_.method == Method::lu ? store_pivoted(lane, factor) : store_hermitian(lane, factor);
    }
  }

 private:
  using Vector = typename VectorOf<Part<T>, kBytes>::type;
  using Element = std::conditional_t<TwoParts<T>, Complex<Vector>, Vector>;
  template <class U>
  using Line = std::array<U, kLargestSmallOrder>;

  static T get(const Element& element, int lane) {
    if constexpr (TwoParts<T>) {
      return {element.re[lane], element.im[lane]};
    } else {
      return element[lane];
    }
  }

  /// The element whose lanes are value(0), value(1) and so on.
  static Element gathered(auto value) {
    return [&]<std::size_t... kLane>(std::index_sequence<kLane...>) -> Element {
      if constexpr (TwoParts<T>) {
        return {Vector{value(kLane).re...}, Vector{value(kLane).im...}};
      } else {
        return Vector{value(kLane)...};
      }
    }(std::make_index_sequence<kLanes>());
  }

  static void swap_lane(Element& a, Element& b, int lane) {
    for (int part = 0; part < (TwoParts<T> ? 2 : 1); ++part) {
      const int index = (part * kLanes) + lane;
      std::swap(reinterpret_cast<Part<T>*>(&a)[index], reinterpret_cast<Part<T>*>(&b)[index]);
    }
  }

  Element& at(Index row, Index column) { return a_[(row * pitch_) + column]; }

  Element loaded(Index offset) {
    return gathered([&](int lane) { return matrices_[lane][offset]; });
  }

  /// From element `terms` of each line, takes the dot product of its earlier ones with the weights.
  template <int kTogether = 4>
  void subtract_dots(Element* line, Index lines, Index line_step, Index terms, Index term_step) {
    for (; lines >= kTogether; lines -= kTogether, line += kTogether * line_step) {
      [&]<std::size_t... kAt>(std::index_sequence<kAt...>) {
        const auto term = [&](Index i, Index k) -> Element& {
          return line[(i * line_step) + (k * term_step)];
        };
        std::array<Element, kTogether> sums{term(kAt, terms)...};
        for (Index k = 0; k < terms; ++k) {
          ((sums[kAt] = minus_product(sums[kAt], term(kAt, k), weights_[k])), ...);
        }
        ((term(kAt, terms) = sums[kAt]), ...);
      }(std::make_index_sequence<kTogether>());
    }
    if constexpr (kTogether > 1) subtract_dots<1>(line, lines, line_step, terms, term_step);
  }

  /// Leaves L with D on its diagonal.
  void factor_hermitian() {
    const bool is_upper = batch_.method == Method::upper_cholesky;
    for (Index i = 0; i < n_; ++i) {
      for (Index j = 0; j <= i; ++j) at(i, j) = loaded(is_upper ? (j * n_) + i : (i * n_) + j);
    }
    for (Index j = 0; j < n_; ++j) {
      for (Index k = 0; k < j; ++k) weights_[k] = conjugate(scaled(at(j, k), real_part(at(k, k))));
      subtract_dots(&at(j, 0), n_ - j, pitch_, j, 1);
      const Vector pivot = real_part(at(j, j));
      for (int lane = 0; lane < kLanes; ++lane) {
        is_good_[lane] &= is_usable_pivot<Part<T>>(batch_.method, pivot[lane]);
      }
      const Vector inverse = reciprocal(pivot);
      for (Index i = j + 1; i < n_; ++i) at(i, j) = scaled(at(i, j), inverse);
    }
  }

  void store_hermitian(int lane, T* factor) {
    const Index rows = factor_rows(batch_.method, n_);
    std::fill_n(factor, rows * n_, is_good_[lane] ? T{} : spoiled<T>());
    if (!is_good_[lane]) return;
    const bool is_upper = batch_.method == Method::upper_cholesky;
    Line<Part<T>> scales;
    for (Index i = 0; i < n_; ++i) {
      const Part<T> pivot = real_part(get(at(i, i), lane));
      scales[i] = is_cholesky(batch_.method) ? sqrt(pivot) : 1;
      if (rows > n_) factor[(n_ * n_) + i] = from_real<T>(pivot);
      factor[i * (n_ + 1)] = from_real<T>(scales[i]);
      for (Index j = 0; j < i; ++j) {
        factor[is_upper ? (j * n_) + i : (i * n_) + j] = scaled(get(at(i, j), lane), scales[j]);
      }
    }
  }

  void factor_pivoted() {
    for (Index i = 0; i < n_; ++i) {
      for (Index j = 0; j < n_; ++j) at(i, j) = loaded((i * n_) + j);
      for (Line<int>& sources : sources_) sources[i] = i;
    }
    for (Index j = 0; j < n_; ++j) {
      for (Index k = 0; k < j; ++k) weights_[k] = at(k, j);
      subtract_dots(&at(j, 0), n_ - j, pitch_, j, 1);
      std::array<T, kLanes> inverses;
      for (int lane = 0; lane < kLanes; ++lane) inverses[lane] = reciprocal(raise_pivot(j, lane));
      const Element inverse = gathered([&](int lane) { return inverses[lane]; });
      for (Index i = j + 1; i < n_; ++i) at(i, j) = product(at(i, j), inverse);
      std::copy_n(&at(j, 0), j, weights_.begin());
      subtract_dots(&at(0, j + 1), n_ - j - 1, 1, j, pitch_);
    }
  }

  /// Exchanges row `j` with the one that has the largest element in column `j`, and returns that.
  T raise_pivot(Index j, int lane) {
    Index best = j;
    Part<T> largest = 0;
    for (Index i = j; i < n_; ++i) {
      const Part<T> size = magnitude(get(at(i, j), lane));
      best = size > largest ? i : best;
      largest = std::max(largest, size);
    }
    for (Index k = 0; best != j && k < n_; ++k) swap_lane(at(j, k), at(best, k), lane);
    std::swap(sources_[lane][j], sources_[lane][best]);
    const T pivot = get(at(j, j), lane);
    is_good_[lane] &= is_usable_pivot(Method::lu, pivot);
    return pivot;
  }

  void store_pivoted(int lane, T* factor) {
    for (Index i = 0; i < n_; ++i) {
      for (Index j = 0; j < n_; ++j) factor[(i * n_) + j] = get(at(i, j), lane);
      factor[(n_ * n_) + i] = from_real<T>(sources_[lane][i]);
    }
    if (!is_good_[lane]) std::fill_n(factor, n_ * n_, spoiled<T>());
  }

  alignas(2 * kBytes) std::array<Element, kLargestSmallOrder*(kLargestSmallOrder + 1)> a_;
  alignas(2 * kBytes) Line<Element> weights_;
  FactorBatch batch_;
  Index n_;
  Index pitch_;  // odd, which spreads a column over the cache's sets
  std::array<const T*, kLanes> matrices_{};
  std::array<bool, kLanes> is_good_{};
  std::array<Line<int>, kLanes> sources_;
};

}  // namespace headrace::linalg

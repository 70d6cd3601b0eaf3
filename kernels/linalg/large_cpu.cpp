#include <algorithm>
#include <utility>
#include <vector>

#include "core/device/cpu/cpu_device.hpp"
#include "kernels/linalg/blas.hpp"
#include "kernels/linalg/kernels.hpp"

namespace headrace::linalg {
namespace {

/// Factors each matrix where its result belongs. To LAPACK, a row-major matrix is its transpose.
template <class T>
class LargeFactor final : public CpuKernel {
 public:
  explicit LargeFactor(const Problem& problem) : problem_(problem), n_(problem.order) {}

  void run(const Launch& launch, ThreadPool& pool) const override {
    const FactorBatch batch = problem_.factor_batch(launch);
    pool.parallel_for(batch.count, [&](Index item) {
      const T* a = batch.matrix<T>(item);
      T* factor = batch.factor<T>(item);
      if (batch.method == Method::lu) {
        if (!lu(a, factor)) std::fill_n(factor, n_ * n_, spoiled<T>());
      } else if (!(batch.method == Method::ldl ? ldl(a, factor) : cholesky(a, factor))) {
        std::fill_n(factor, problem_.factor_elements(), spoiled<T>());
      }
    });
  }

 private:
  /// LAPACK lets NaN pass.
  bool has_usable_pivots(const T* factor) const {
    for (Index i = 0; i < n_; ++i) {
      if (!is_usable_pivot(problem_.method, factor[i * (n_ + 1)])) return false;
    }
    return true;
  }

  void copy_triangle(const T* from, T* to) const {
    const bool is_upper = problem_.method == Method::upper_cholesky;
    for (Index i = 0; i < n_; ++i, from += n_, to += n_) {
      const Index begin = is_upper ? i : 0;
      const Index end = is_upper ? n_ : i + 1;
      std::fill(to, to + begin, T{});
      std::copy(from + begin, from + end, to + begin);
      std::fill(to + end, to + n_, T{});
      to[i] = from_real<T>(real_part(to[i]));
    }
  }

  void transpose(const T* from, T* to) const {
    constexpr Index kRowsAtOnce = 8;
    for (Index top = 0; top < n_; top += kRowsAtOnce) {
      const Index bottom = std::min(top + kRowsAtOnce, n_);
      for (Index j = 0; j < n_; ++j) {
        for (Index i = top; i < bottom; ++i) to[(j * n_) + i] = from[(i * n_) + j];
      }
    }
  }

  bool cholesky(const T* a, T* factor) const {
    copy_triangle(a, factor);
    const char triangle = problem_.method == Method::upper_cholesky ? 'L' : 'U';
    return blas_.cholesky(triangle, n_, factor) && has_usable_pivots(factor);
  }

  bool lu(const T* a, T* factor) const {
    transpose(a, factor);
    std::vector<blasint> exchanges(n_);
    const bool is_good = blas_.lu(n_, factor, exchanges.data()) && has_usable_pivots(factor);

    T* sources = factor + (n_ * n_);
    for (Index i = 0; i < n_; ++i) sources[i] = from_real<T>(i);
    for (Index i = 0; is_good && i < n_; ++i) std::swap(sources[i], sources[exchanges[i] - 1]);
    return is_good;
  }

  bool ldl(const T* a, T* factor) const {
    copy_triangle(a, factor);
    eliminate(factor, n_);
    if (!has_usable_pivots(factor)) return false;
    for (Index i = 0; i < n_; ++i) {
      T* diagonal = factor + (i * (n_ + 1));
      factor[(n_ * n_) + i] = std::exchange(*diagonal, from_real<T>(1));
      std::fill_n(diagonal + 1, n_ - 1 - i, T{});
    }
    return true;
  }

  /// LAPACK has no LDL without pivoting. This one goes by halves, leaves D on the diagonal, and
  /// keeps its intermediate D × Lᴴ above that.
  void eliminate(T* corner, Index order) const {
    if (order == 1) {
      *corner = from_real<T>(real_part(*corner));
      return;
    }
    const Index half = order / 2;
    const Index rest = order - half;
    T* below = corner + (half * n_);
    T* beside = corner + half;
    eliminate(corner, half);
    blas_.solve("LUCU", half, rest, corner, n_, below, n_);
    for (Index j = 0; j < half; ++j) {
      const Part<T> inverse = reciprocal(real_part(corner[j * (n_ + 1)]));
      for (Index i = 0; i < rest; ++i) {
        T& element = below[(i * n_) + j];
        beside[(j * n_) + i] = conjugate(std::exchange(element, scaled(element, inverse)));
      }
    }
    blas_.subtract_product(rest, half, beside, below, below + half, n_);
    eliminate(below + half, rest);
  }

  Problem problem_;
  Index n_;
  Blas<T> blas_;
};

}  // namespace

std::unique_ptr<Kernel> large_factor_on_cpu(const Problem& problem) {
  return typed_kernel<LargeFactor>(problem);
}

}  // namespace headrace::linalg

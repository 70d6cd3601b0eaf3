#include <algorithm>
#include <array>

#include "core/device/cpu/cpu_device.hpp"
#include "kernels/linalg/blas.hpp"
#include "kernels/linalg/kernels.hpp"

namespace headrace::linalg {
namespace {

template <class T>
class CpuSubstitution final : public CpuKernel {
 public:
  explicit CpuSubstitution(const Problem& problem) : problem_(problem), n_(problem.order) {}

  void run(const Launch& launch, ThreadPool& pool) const override {
    constexpr Index kTaskElements = Index{1} << 15;
    constexpr Index kFewestColumns = 256;
    const SolveBatch batch = problem_.solve_batch(launch);
    const Index width =
        std::min<Index>(batch.columns, std::max(kTaskElements / n_, kFewestColumns));
    const Index chunks = ceil_div(batch.columns, width);
    const Index items = ceil_div(kTaskElements, n_ * (n_ + width));
    pool.parallel_for(ceil_div(batch.count, items) * chunks, [&](Index task) {
      const Index begin = task / chunks * items;
      const Index first = task % chunks * width;
      for (Index item = begin; item < std::min<Index>(begin + items, batch.count); ++item) {
        solve(batch, item, first, std::min(width, batch.columns - first));
      }
    });
  }

 private:
  void solve(const SolveBatch& batch, Index item, Index first, Index columns) const {
    constexpr Index kTermsWorthACall = 1024;
    const T* factor = batch.factor<T>(item);
    T* x = batch.solution_row<T>(item, 0) + first;
    for (int row = 0; row < n_; ++row) {
      std::copy_n(batch.side_row<T>(item, row) + first, columns, x + (row * batch.columns));
    }
    const bool is_lu = batch.method == Method::lu;
    if (n_ * n_ * columns < kTermsWorthACall || (columns == 1 && (is_lu || problem_.is_small()))) {
      for (Index column = 0; column < columns; ++column) {
        is_lu ? solve_vector<true>(factor, x + column, batch.columns)
              : solve_vector<false>(factor, x + column, batch.columns);
      }
      return;
    }
    for (const char* form : forms()) blas_.solve(form, columns, n_, factor, n_, x, batch.columns);
  }

  /// BLAS sees the sides transposed, and T × X = B is then Xᵀ × Tᵀ = Bᵀ.
  [[nodiscard]] std::array<const char*, 2> forms() const {
    if (is_column_major(problem_.method, n_)) return {"RLTU", "RUTN"};
    if (problem_.method == Method::lu) return {"RUNU", "RLNN"};
    return {"RUNN", "RUCN"};
  }

  template <bool kLu>
  void solve_vector(const T* factor, T* x, Index stride) const {
    const Index n = n_;
    const Index across = is_column_major(problem_.method, n) ? n : 1;
    const Index down = n / across;
    const auto lower = [&](Index i, Index k) { return factor[(i * down) + (k * across)]; };
    const auto upper = [&](Index i, Index k) { return kLu ? lower(i, k) : conjugate(lower(k, i)); };
    const auto eliminate = [&](auto triangle, Index k, Index begin, Index end) {
      const T known = x[k * stride];
      for (Index i = begin; i < end; ++i) {
        x[i * stride] = minus_product(x[i * stride], triangle(i, k), known);
      }
    };
    for (Index k = 0; k < n; ++k) {
      if (!kLu) x[k * stride] = product(x[k * stride], reciprocal(lower(k, k)));
      eliminate(lower, k, k + 1, n);
    }
    for (Index k = n; k-- > 0;) {
      x[k * stride] = product(x[k * stride], reciprocal(upper(k, k)));
      eliminate(upper, k, 0, k);
    }
  }

  Problem problem_;
  Index n_;
  Blas<T> blas_;
};

}  // namespace

std::unique_ptr<Kernel> substitution_on_cpu(const Problem& problem) {
  return typed_kernel<CpuSubstitution>(problem);
}

}  // namespace headrace::linalg

// GCC warns that wide vectors are passed differently without AVX. None is passed to other code.
#pragma GCC diagnostic ignored "-Wpsabi"

#include <algorithm>

#include "core/device/cpu/cpu_device.hpp"
#include "kernels/linalg/abreast.hpp"
#include "kernels/linalg/kernels.hpp"

namespace headrace::linalg {
namespace {

template <class T, int kBytes>
void factor_range(const FactorBatch& batch, Index begin, Index end) {
  Abreast<T, kBytes> abreast(batch);
  for (Index first = begin; first < end; first += Abreast<T, kBytes>::kLanes) abreast.factor(first);
}

#ifdef __x86_64__
template <class T>
[[gnu::target("avx2"), gnu::flatten]] void factor_range_with_avx2(const FactorBatch& batch,
                                                                  Index begin, Index end) {
  factor_range<T, 32>(batch, begin, end);
}
#endif

template <class T>
class SmallFactor final : public CpuKernel {
 public:
  explicit SmallFactor(const Problem& problem) : problem_(problem) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2")) factor_range_ = factor_range_with_avx2<T>;
#endif
  }

  void run(const Launch& launch, ThreadPool& pool) const override {
    constexpr Index kTaskElements = Index{1} << 15;
    constexpr Index kMostLanes = 8;
    const FactorBatch batch = problem_.factor_batch(launch);
    const Index items = round_up(ceil_div(kTaskElements, problem_.factor_elements()), kMostLanes);
    pool.parallel_for(ceil_div(batch.count, items), [&](Index task) {
      factor_range_(batch, task * items, std::min<Index>((task + 1) * items, batch.count));
    });
  }

 private:
  Problem problem_;
  void (*factor_range_)(const FactorBatch&, Index, Index) = factor_range<T, 16>;
};

}  // namespace

std::unique_ptr<Kernel> small_factor_on_cpu(const Problem& problem) {
  return typed_kernel<SmallFactor>(problem);
}

}  // namespace headrace::linalg

#include <algorithm>

#include "kernels/matmul/kernels.hpp"
#include "kernels/matmul/multiplier.hpp"
#include "kernels/matmul/sums.hpp"

namespace headrace {
namespace {

/// Thinner products wait for memory rather than for arithmetic, and shorter sums have little error
/// to save.
bool is_split(const ProductForm& form, const Gemm& largest) {
  constexpr Index kThinnest = 128;
  return form.precision == Precision::split &&
         std::min({largest.m, largest.n, largest.k}) >= kThinnest;
}

bool is_thin(const Gemm& largest) {
  constexpr Index kFewResults = 64;
  constexpr Index kShortSide = 16;
  return largest.m * largest.n <= kFewResults ||
         std::min(largest.m, largest.n) * largest.k <= kShortSide;
}

Index work_bytes(const ProductForm& form, const Gemm& largest) {
  if (is_split(form, largest)) return split_work_bytes(largest);
  const Index useful = largest.results() * std::min<Index>(largest.k / 256, 64);
  return std::min(32 * kMiB, round_down(useful, kKiB));
}

std::unique_ptr<Multiplier> multiplier_for(CudaDevice& device, const ProductForm& form,
                                           const Gemm& largest) {
  if (is_split(form, largest)) return split_multiplier(device);
  if (is_thin(largest)) return thin_multiplier(device, form);
  if constexpr (kCudaBuilt) return library_multiplier(device, form.precision);
  return nullptr;
}

class LargeProduct final : public CudaKernel {
 public:
  LargeProduct(CudaDevice& device, const ProductForm& form, const Gemm& largest)
      : form_(form),
        part_bytes_(part_bytes(form, largest)),
        adder_(device, form),
        multiplier_(multiplier_for(device, form, largest.stacked())) {
    Gemm typical = largest.stacked();
    typical.batch = std::min(typical.batch, Multiplier::kMostMatrices);
    multiplier_->prepare(typical, work_bytes(form, largest.stacked()));
  }

  void enqueue(const Launch& launch, CudaStream& stream) const override {
    const Gemm whole = Gemm(form_, launch).stacked();
    const auto multiply = [&](const Gemm& gemm) {
      for (Index first = 0; first < gemm.batch; first += Multiplier::kMostMatrices) {
        const Index count = std::min(Multiplier::kMostMatrices, gemm.batch - first);
        multiplier_->enqueue(gemm.matrices(first, count), launch.scratch.subspan(part_bytes_),
                             stream);
      }
    };

    const GemmParts parts(form_, whole, shortest_part(form_), launch.scratch.data());
    if (parts.count > 0) {
      std::ranges::for_each(parts.products, multiply);
      adder_.enqueue(Addition::of(whole, launch.scratch.data(), parts.count), stream);
    } else if (whole.carried != nullptr && is_narrow(whole.to_dtype)) {
      // cuBLAS cannot add to sums of one dtype and write another.
      Gemm in_state = whole;
      in_state.to = launch.state;
      in_state.to_dtype = form_.sum_dtype();
      multiply(in_state);
      adder_.enqueue(Addition::of(whole, nullptr, 0), stream);
    } else {
      multiply(whole);
    }
  }

 private:
  ProductForm form_;
  Index part_bytes_;
  CudaAdder adder_;
  std::unique_ptr<Multiplier> multiplier_;
};

}  // namespace

Index cuda_product_scratch(const ProductForm& form, const Gemm& largest) {
  return part_bytes(form, largest) + work_bytes(form, largest.stacked());
}

std::unique_ptr<Kernel> cuda_product(CudaDevice& device, const ProductForm& form,
                                     const Gemm& largest) {
  return std::make_unique<LargeProduct>(device, form, largest);
}

}  // namespace headrace

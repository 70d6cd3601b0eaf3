#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "kernels/common/dispatch.hpp"
#include "kernels/common/headers.hpp"
#include "kernels/matmul/multiplier.hpp"
#include "kernels/matmul/thin_layout.cuh"

namespace headrace {
namespace {

KernelSource source_for(const ProductForm& form) {
  return {fmt::format(R"(#include "kernels/common/types.cuh"
namespace headrace {{
using T = {};
using Sum = {};
}}
#include "kernels/matmul/thin.cuh"
)",
                      type_name(form.dtype), type_name(form.sum_dtype())),
          embedded_headers()};
}

ThinSide side_of(const Factor& factor, Index line_step, Index k_step) {
  return {factor.data, factor.stride, static_cast<unsigned>(line_step),
          static_cast<unsigned>(k_step), factor.conjugated};
}

class ThinMultiplier final : public Multiplier {
 public:
  ThinMultiplier(CudaDevice& device, const ProductForm& form)
      : function_(device.function(source_for(form), "thin_product")) {}

  void enqueue(const Gemm& gemm, std::span<std::byte> /*work*/, CudaStream& stream) const override {
    constexpr unsigned kThreads = ThinProduct::kMostThreads;
    constexpr unsigned kShortestShare = 8;
    ThinProduct product{.a = side_of(gemm.a, gemm.a.row_step(), gemm.a.column_step()),
                        .b = side_of(gemm.b, gemm.b.column_step(), gemm.b.row_step()),
                        .carried = gemm.carried,
                        .to = gemm.to,
                        .results = static_cast<unsigned>(gemm.m * gemm.n),
                        .columns = static_cast<unsigned>(gemm.n),
                        .k = static_cast<unsigned>(gemm.k),
                        .rounds = gemm.to_dtype == gemm.dtype};
    // Neighbouring threads read neighbouring elements of the larger side.
    product.lanes_along_x = (gemm.m >= gemm.n ? product.a : product.b).k_step == 1;
    const unsigned room = product.lanes_along_x ? kThreads : kThreads / product.results;
    const unsigned lanes = std::bit_floor(std::max(std::min(room, product.k / kShortestShare), 1U));
    const unsigned results = std::min(kThreads / lanes, product.results);
    const Grid grid{.blocks_x = static_cast<unsigned>(ceil_div(product.results, results)),
                    .blocks_y = static_cast<unsigned>(gemm.batch),
                    .threads_x = product.lanes_along_x ? lanes : results,
                    .threads_y = product.lanes_along_x ? results : lanes};
    stream.call(function_, grid, KernelArguments() << product);
  }

 private:
  CudaFunction function_;
};

}  // namespace

std::unique_ptr<Multiplier> thin_multiplier(CudaDevice& device, const ProductForm& form) {
  return std::make_unique<ThinMultiplier>(device, form);
}

}  // namespace headrace

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "kernels/common/dispatch.hpp"
#include "kernels/common/headers.hpp"
#include "kernels/matmul/kernels.hpp"
#include "kernels/matmul/small_layout.cuh"

namespace headrace {
namespace {

constexpr int kWarp = 32;
constexpr int kSectorBytes = 32;

int divided(int count, int unit) { return static_cast<int>(ceil_div(count, unit)); }

SmallSide side_of(const FactorForm& form, Index lines, bool runs_along_k, int per_thread) {
  const int threads = divided(static_cast<int>(lines), per_thread);
  return {static_cast<int>(lines), runs_along_k, form.conjugated,
          form.has_batch,          threads,      per_thread};
}

/// The layout in which each thread keeps `rows` by `columns` sums.
SmallLayout layout_with(const ProductForm& form, const Gemm& gemm, int rows, int columns) {
  constexpr int kThreadsWanted = 128;
  constexpr int kStageBytes = 12 * kKiB;
  SmallLayout layout{.a = side_of(form.a, gemm.m, !form.a.transposed, rows),
                     .b = side_of(form.b, gemm.n, form.b.transposed, columns),
                     .is_gram = form.is_gram,
                     .k = static_cast<int>(gemm.k),
                     .depth = static_cast<int>(gemm.k),
                     .matrices = 1};
  layout.matrices = std::max(kThreadsWanted / layout.threads(), 1);
  const auto is_large = [&] { return layout.stage_elements() * size_of(form.dtype) > kStageBytes; };
  // A stage shrinks along k until its runs in memory would be short, and then holds fewer matrices.
  const int shortest = 2 * kSectorBytes / static_cast<int>(size_of(form.dtype));
  for (int slabs = 2; is_large() && layout.depth > shortest; ++slabs) {
    layout.depth = std::min<int>(layout.depth, round_up(divided(layout.k, slabs), shortest / 2));
  }
  while (is_large() && layout.matrices > 1) layout.matrices /= 2;
  return layout;
}

/// Instruction slots for one matrix and one k. A read of shared memory takes about four.
double cost_of(const SmallLayout& layout, DType dtype) {
  const int rows = layout.a.per_thread;
  const int columns = layout.b.per_thread;
  const int sums = layout.is_gram ? rows * (rows + 1) / 2 : rows * columns;
  const Index words = size_of(dtype) / 4;
  const Index slots = (sums * words * (is_complex(dtype) ? 2 : 1)) + (4 * (rows + columns));
  // Warps go to four schedulers in turn, so those of a large block should divide evenly.
  const int unit = layout.threads() > 4 * kWarp ? 4 * kWarp : kWarp;
  return static_cast<double>(slots * round_up(layout.threads(), unit)) / layout.matrices;
}

SmallLayout best_layout(const ProductForm& form, const Gemm& gemm) {
  constexpr Index kMostLines = 8;
  // Between them, these admit the largest matrices of the widest dtype.
  constexpr int kMostSumBytes = 288;
  constexpr int kMostThreads = 576;
  const Index element = size_of(form.dtype);
  SmallLayout best{};
  double least = std::numeric_limits<double>::infinity();
  // More rows than the other side has lines would save few reads, and leave few threads to load.
  const Index most = std::min({gemm.m, gemm.n, kMostLines});
  for (int rows = 1; rows <= most; ++rows) {
    for (int columns = 1; columns <= most; ++columns) {
      const SmallLayout layout = layout_with(form, gemm, rows, columns);
      const bool writes_sectors = columns == 1 || layout.b.threads * element >= kSectorBytes;
      if (!writes_sectors || rows * columns * element > kMostSumBytes) continue;
      if (layout.threads() > kMostThreads || (form.is_gram && rows != columns)) continue;
      if (const double cost = cost_of(layout, form.dtype); cost < least) {
        least = cost;
        best = layout;
      }
    }
  }
  return best;
}

std::string spelled(const SmallSide& side) {
  return fmt::format("{{{}, {}, {}, {}, {}, {}}}", side.lines, side.runs_along_k, side.conjugated,
                     side.has_batch, side.threads, side.per_thread);
}

std::string source_for(const SmallLayout& layout, DType dtype) {
  return fmt::format(R"(#include "kernels/matmul/small_layout.cuh"
namespace headrace {{
using T = {};
constexpr SmallLayout kLayout{{{}, {}, {}, {}, {}, {}}};
}}
#include "kernels/matmul/small.cuh"
)",
                     type_name(dtype), spelled(layout.a), spelled(layout.b), layout.is_gram,
                     layout.k, layout.depth, layout.matrices);
}

class SmallProduct final : public CudaKernel {
 public:
  SmallProduct(CudaDevice& device, const ProductForm& form, const Gemm& largest)
      : form_(form),
        layout_(best_layout(form, largest)),
        function_(device.function({source_for(layout_, form.dtype), embedded_headers()},
                                  "small_product")) {}

  void enqueue(const Launch& launch, CudaStream& stream) const override {
    const Gemm gemm(form_, launch);
    const Index elements = std::min(layout_.slabs(), 2) * layout_.stage_elements();
    const Grid grid{.blocks_x = static_cast<unsigned>(ceil_div(gemm.batch, layout_.matrices)),
                    .threads_x = static_cast<unsigned>(layout_.threads()),
                    .shared_bytes = static_cast<unsigned>(elements * size_of(form_.dtype))};
    stream.call(function_, grid,
                KernelArguments() << SmallBatch{gemm.a.data, gemm.b.data, gemm.to, gemm.batch});
  }

 private:
  ProductForm form_;
  SmallLayout layout_;
  CudaFunction function_;
};

}  // namespace

std::unique_ptr<Kernel> cuda_small_product(CudaDevice& device, const ProductForm& form,
                                           const Gemm& largest) {
  return std::make_unique<SmallProduct>(device, form, largest);
}

}  // namespace headrace

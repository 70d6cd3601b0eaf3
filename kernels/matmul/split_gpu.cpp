#include "kernels/common/headers.hpp"
#include "kernels/matmul/multiplier.hpp"
#include "kernels/matmul/split_layout.cuh"

namespace headrace {
namespace {

split::Side side_of(const Gemm& gemm, bool is_a) {
  const Factor& factor = is_a ? gemm.a : gemm.b;
  const Index lines = is_a ? gemm.m : gemm.n;
  return {.values = reinterpret_cast<const float*>(factor.data),
          .stride = factor.stride,
          .line_step = is_a ? factor.row_step() : factor.column_step(),
          .k_step = is_a ? factor.column_step() : factor.row_step(),
          .lines = static_cast<int>(lines),
          .panels = static_cast<int>(ceil_div(lines, split::kPanel)),
          .k = static_cast<int>(gemm.k),
          .steps = static_cast<int>(ceil_div(gemm.k, split::kStep)),
          .is_a = is_a};
}

Index matrices_of(const split::Side& side, Index batch) { return side.stride != 0 ? batch : 1; }

Index piece_bytes(const split::Side& side, Index batch) {
  return matrices_of(side, batch) * side.panels * side.steps * split::kStepBytes;
}

class SplitMultiplier final : public Multiplier {
 public:
  explicit SplitMultiplier(CudaDevice& device)
      : split_(device.function(source(), "split_into_pieces")),
        multiply_(device.function(source(), "multiply_pieces")) {}

  void enqueue(const Gemm& gemm, std::span<std::byte> work, CudaStream& stream) const override {
    split::Product product{side_of(gemm, true), side_of(gemm, false),
                           reinterpret_cast<const float*>(gemm.carried),
                           reinterpret_cast<float*>(gemm.to)};
    product.a.pieces = work.data();
    product.b.pieces = work.data() + piece_bytes(product.a, gemm.batch);
    for (const split::Side& side : {product.a, product.b}) {
      const Grid grid{.blocks_x = static_cast<unsigned>(side.panels * side.steps),
                      .blocks_y = static_cast<unsigned>(matrices_of(side, gemm.batch)),
                      .threads_x = split::kThreads};
      stream.call(split_, grid, KernelArguments() << side);
    }
    const Grid grid{.blocks_x = static_cast<unsigned>(product.a.panels * product.b.panels),
                    .blocks_y = static_cast<unsigned>(gemm.batch),
                    .threads_x = split::kThreads,
                    .shared_bytes = 2 * split::kStages * split::kStepBytes};
    stream.call(multiply_, grid, KernelArguments() << product);
  }

 private:
  static KernelSource source() {
    return {"#include \"kernels/matmul/split.cuh\"\n", embedded_headers()};
  }

  CudaFunction split_;
  CudaFunction multiply_;
};

}  // namespace

std::unique_ptr<Multiplier> split_multiplier(CudaDevice& device) {
  return std::make_unique<SplitMultiplier>(device);
}

Index split_work_bytes(const Gemm& largest) {
  return piece_bytes(side_of(largest, true), largest.batch) +
         piece_bytes(side_of(largest, false), largest.batch);
}

}  // namespace headrace

#include "kernels/matmul/product.hpp"

#include <algorithm>
#include <utility>

#include "kernels/matmul/gemm.hpp"

namespace headrace {
namespace {

class Product final : public Operator {
 public:
  Product(Signature signature, Precision precision)
      : Operator(std::move(signature)), precision_(precision) {}

  /// cuBLAS's workspace, so that it counts against the budget. It manages without, so small tiles
  /// get little.
  [[nodiscard]] Index scratch_bytes(const TileShapes& largest) const override {
    const Index results = volume(largest.result);
    return std::min(32 * kMiB,
                    round_down(results * std::min<Index>(largest.folded / 256, 64), kKiB));
  }

  [[nodiscard]] std::unique_ptr<Kernel> kernel([[maybe_unused]] Device& device,
                                               const KernelSpec& /*spec*/) const override {
    if constexpr (kCudaBuilt) {
      if (CudaDevice* cuda = device.cuda()) return cuda_gemm(*cuda, signature().dtype, precision_);
    }
    return cpu_gemm(signature().dtype);
  }

 private:
  [[maybe_unused]] Precision precision_;
};

std::vector<AxisRule> rules_of(const Node* matrix, AxisRule rows, AxisRule columns) {
  std::vector<AxisRule> rules;
  for (Axis axis = 0; axis + 2 < matrix->rank(); ++axis) rules.push_back(AxisRule::follow(axis));
  rules.insert(rules.end(), {rows, columns});
  return rules;
}

}  // namespace

Gemm::Gemm(const Launch& launch)
    : m(launch.result.box.end()[-2].count),
      n(launch.result.box.back().count),
      k(launch.inputs[0].box.back().count),
      batch(volume(shape_of(launch.result.box)) / (m * n)),
      a(launch.inputs[0].data),
      b(launch.inputs[1].data),
      a_stride(launch.inputs[0].box.size() > 2 ? m * k : 0),
      b_stride(launch.inputs[1].box.size() > 2 ? k * n : 0),
      carried(launch.first ? nullptr : launch.state),
      to(launch.last ? launch.result.data : launch.state) {
  // A batch against one matrix is one taller product.
  if (b_stride == 0) m *= std::exchange(batch, 1);
}

const Node* matrix_product(Graph& graph, const Node* a, const Node* b, Precision precision) {
  Shape shape = (a->rank() > b->rank() ? a : b)->shape;
  const Axis rows = shape.size() - 2;
  shape[rows] = a->shape[a->rank() - 2];
  shape[rows + 1] = b->shape.back();
  const bool is_complex = kind_of(a->dtype) == Kind::complex;
  Signature signature{.name = "matmul",
                      .dtype = a->dtype,
                      .shape = shape,
                      .rules = {rules_of(a, AxisRule::follow(rows), AxisRule::fold(0)),
                                rules_of(b, AxisRule::fold(0), AxisRule::follow(rows + 1))},
                      .state_bytes = size_of(a->dtype),
                      .operations = is_complex ? 8.0 : 2.0};
  return graph.apply(std::make_shared<Product>(std::move(signature), precision), {a, b});
}

}  // namespace headrace

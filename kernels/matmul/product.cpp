#include "kernels/matmul/product.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "kernels/matmul/kernels.hpp"
#include "kernels/matmul/sums.hpp"
#include "kernels/scalar/convert.hpp"

namespace headrace {
namespace {

constexpr Index kLargestSmallSide = 96;
constexpr Index kLongestSmallSum = 256;

class Product final : public Operator {
 public:
  Product(Signature signature, const ProductForm& form, bool is_small)
      : Operator(std::move(signature)), form_(form), is_small_(is_small) {}

  [[nodiscard]] Index scratch_bytes(const TileShapes& largest) const override {
    return is_small_ ? 0 : cuda_product_scratch(form_, gemm_of(largest));
  }

  [[nodiscard]] std::shared_ptr<const Operator> merger(Index /*segments*/) const override {
    return product_merger(signature(), form_);
  }

  [[nodiscard]] std::unique_ptr<Kernel> kernel(Device& device,
                                               const KernelSpec& spec) const override {
    CudaDevice* cuda = device.cuda();
    if (cuda == nullptr) return cpu_product(form_);
    return (is_small_ ? cuda_small_product : cuda_product)(*cuda, form_, gemm_of(spec.largest));
  }

 private:
  [[nodiscard]] Gemm gemm_of(const TileShapes& tiles) const {
    return {form_, tiles.inputs[0], tiles.result};
  }

  ProductForm form_;
  bool is_small_;
};

/// One side of a product, turned so that it reaches the kernel as it lies in memory.
struct Side {
  Side(Graph& graph, const Node* given)
      : node(given), form{.has_batch = given->rank() > 2, .is_vector = given->rank() == 1} {
    if (!form.is_vector) {
      const Axis columns = node->rank() - 1;
      AxisOrder order = memory_order(node);
      form.transposed = std::ranges::find(order, columns) < std::ranges::find(order, columns - 1);
      order = c_order(node->rank());
      if (form.transposed) std::swap(order[columns], order[columns - 1]);
      node = graph.transpose(node, order);
    }
    const auto* function = node->as<ScalarFunction>();
    if (function == nullptr || function->symbol != "conjugate" || !is_complex(node->dtype)) return;
    if (form.transposed || form.is_vector) {
      form.transposed = form.conjugated = true;
      node = node->inputs[0];
    }
  }

  /// From the rules for its rows and columns. A vector has only the one that is `along_k`.
  [[nodiscard]] std::vector<AxisRule> rules(AxisRule rows, AxisRule columns,
                                            AxisRule along_k) const {
    if (form.is_vector) return {along_k};
    std::vector<AxisRule> rules = leading_rules(node->rank() - 2, node->rank() - 2);
    if (form.transposed) std::swap(rows, columns);
    rules.insert(rules.end(), {rows, columns});
    return rules;
  }

  const Node* node;
  FactorForm form;
};

/// For each multiplication and its addition. Tensor cores make them cheap.
double operations_of(const ProductForm& form) {
  if (is_narrow(form.dtype)) return 0.25;
  if (form.precision == Precision::tf32) return 0.4;
  if (form.precision == Precision::split) return 1.2;
  return is_complex(form.dtype) ? 8 : 2;
}

/// With room to spare for casts and copies. Where it does not, the general product takes parts.
bool fits_whole(Index m, Index n, Index k, DType dtype, Index room) {
  return 4 * ((m * k) + (k * n) + (m * n)) * size_of(dtype) <= room;
}

std::string spelled(const FactorForm& form) {
  return fmt::format("{} {}", form.transposed, form.conjugated);
}

}  // namespace

const Node* matrix_product(const Context& context, const Node* a, const Node* b,
                           const Shape& shape) {
  Graph& graph = context.graph;
  const Index m = a->rank() > 1 ? a->shape[a->rank() - 2] : 1;
  const Index n = b->rank() > 1 ? b->shape.back() : 1;
  const Index k = a->shape.back();
  const bool is_small = std::max(a->rank(), b->rank()) > 2 && std::max(m, n) <= kLargestSmallSide &&
                        k <= kLongestSmallSum && fits_whole(m, n, k, a->dtype, context.room);
  if (is_small && is_narrow(a->dtype)) {
    const Node* wide = matrix_product(context, cast(graph, a, DType::float32),
                                      cast(graph, b, DType::float32), shape);
    return cast(graph, wide, a->dtype);
  }

  const Side left(graph, a);
  const Side right(graph, b);
  const ProductForm form{
      .dtype = a->dtype,
      .precision = a->dtype == DType::float32 && !is_small ? context.precision : Precision::exact,
      .a = left.form,
      .b = right.form,
      .is_gram = left.node == right.node && a->rank() > 1 &&
                 left.form.transposed != right.form.transposed};

  std::vector<Axis> matrix_axes = c_order(shape.size());
  matrix_axes.erase(matrix_axes.begin(),
                    matrix_axes.end() - (form.a.is_vector ? 0 : 1) - (form.b.is_vector ? 0 : 1));
  const AxisRule rows = AxisRule::follow(matrix_axes.empty() ? 0 : matrix_axes.front());
  const AxisRule columns = AxisRule::follow(matrix_axes.empty() ? 0 : matrix_axes.back());
  const AxisRule along_k = is_small ? AxisRule{} : AxisRule::fold(0);
  Signature signature{
      .name = "matmul",
      .settings = fmt::format("{} {} {}", spelled(form.a), spelled(form.b),
                              static_cast<int>(form.precision)),
      .dtype = form.dtype,
      .shape = shape,
      .rules = {left.rules(rows, along_k, along_k), right.rules(along_k, columns, along_k)},
      .state_bytes = is_small ? 0 : size_of(form.sum_dtype()),
      .operations = operations_of(form) * static_cast<double>(is_small ? k : 1)};
  if (is_small) signature.whole_axes = matrix_axes;
  return graph.apply(std::make_shared<Product>(std::move(signature), form, is_small),
                     {left.node, right.node});
}

}  // namespace headrace

#include "kernels/linalg/operators.hpp"

#include <utility>

#include "kernels/linalg/kernels.hpp"
#include "kernels/linalg/scratch.hpp"

namespace headrace::linalg {
namespace {

class Factorisation final : public Operator {
 public:
  Factorisation(Signature signature, const Problem& problem)
      : Operator(std::move(signature)), problem_(problem) {}

  [[nodiscard]] Index scratch_bytes(const TileShapes& largest) const override {
    if (problem_.is_small()) return 0;
    return FactorScratch(problem_, volume(largest.result) / problem_.factor_elements()).bytes;
  }

  [[nodiscard]] std::unique_ptr<Kernel> kernel([[maybe_unused]] Device& device,
                                               const KernelSpec& /*spec*/) const override {
    if constexpr (kCudaBuilt) {
      if (CudaDevice* cuda = device.cuda()) {
        return problem_.is_small() ? small_factor_on_gpu(*cuda, problem_)
                                   : large_factor_on_gpu(*cuda, problem_);
      }
    }
    return problem_.is_small() ? small_factor_on_cpu(problem_) : large_factor_on_cpu(problem_);
  }

 private:
  Problem problem_;
};

class TriangularSolves final : public Operator {
 public:
  TriangularSolves(Signature signature, const Problem& problem)
      : Operator(std::move(signature)), problem_(problem) {}

  [[nodiscard]] Index scratch_bytes(const TileShapes& largest) const override {
    if (problem_.is_small()) return 0;
    return SolveScratch(factors_in(largest), volume(largest.result) * size_of(problem_.dtype))
        .bytes;
  }

  [[nodiscard]] std::unique_ptr<Kernel> kernel(
      [[maybe_unused]] Device& device, [[maybe_unused]] const KernelSpec& spec) const override {
    if constexpr (kCudaBuilt) {
      if (CudaDevice* cuda = device.cuda()) {
        if (!problem_.is_small()) return large_substitution_on_gpu(*cuda, problem_);
        const Index rows = factors_in(spec.largest) * problem_.order;
        return small_substitution_on_gpu(*cuda, problem_, volume(spec.largest.result) / rows);
      }
    }
    return substitution_on_cpu(problem_);
  }

 private:
  [[nodiscard]] Index factors_in(const TileShapes& tiles) const {
    return volume(tiles.inputs[0]) / problem_.factor_elements();
  }

  Problem problem_;
};

Problem problem_of(const Node* matrices, Method method) {
  return {matrices->dtype, static_cast<int>(matrices->shape.back()), method};
}

/// What one multiply-add of elements costs. Small matrices spend much on sharing their pivots.
double cost_of_term(const Problem& problem) {
  const double parts = kind_of(problem.dtype) == Kind::complex ? 4 : 1;
  const double precision = real_dtype(problem.dtype) == DType::float64 ? 2 : 1;
  return parts * precision * (problem.is_small() ? 4 : 1);
}

const char* name_of(Method method) {
  if (is_cholesky(method)) return "cholesky";
  return method == Method::ldl ? "ldl" : "LU factorisation";
}

}  // namespace

const Node* factorisation(Graph& graph, const Node* matrices, Method method) {
  const Problem problem = problem_of(matrices, method);
  const Axis rows = matrices->rank() - 2;
  const double terms = problem.order / (method == Method::lu ? 3.0 : 6.0);
  Signature signature{.name = name_of(method),
                      .settings = method == Method::upper_cholesky ? "upper" : "",
                      .dtype = matrices->dtype,
                      .shape = matrices->shape,
                      .rules = {leading_rules(rows, matrices->rank())},
                      .whole_axes = {rows, rows + 1},
                      .operations = terms * cost_of_term(problem)};
  signature.shape[rows] = factor_rows(method, problem.order);
  return graph.apply(std::make_shared<Factorisation>(std::move(signature), problem), {matrices});
}

const Node* substitution(Graph& graph, const Node* factors, const Node* sides, Method method) {
  const Problem problem = problem_of(factors, method);
  const Axis rows = factors->rank() - 2;
  Signature signature{
      .name = method == Method::lu ? "solve" : "cho_solve",
      .dtype = sides->dtype,
      .shape = sides->shape,
      .rules = {leading_rules(rows, factors->rank()), leading_rules(sides->rank(), sides->rank())},
      .whole_axes = {rows},
      .operations = problem.order * cost_of_term(problem)};
  signature.rules[1][rows] = {};
  return graph.apply(std::make_shared<TriangularSolves>(std::move(signature), problem),
                     {factors, sides});
}

}  // namespace headrace::linalg

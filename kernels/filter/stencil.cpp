#include "kernels/filter/stencil.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/device/device.hpp"

namespace headrace::linear {
namespace {

class StencilOperator final : public Operator {
 public:
  StencilOperator(Signature signature, Stencil stencil)
      : Operator(std::move(signature)), stencil_(std::move(stencil)) {}

  [[nodiscard]] std::unique_ptr<Kernel> kernel(Device& device,
                                               const KernelSpec& spec) const override {
    if (CudaDevice* cuda = device.cuda()) return gpu_stencil(*cuda, stencil_, spec.largest.result);
    return cpu_stencil(stencil_, spec.largest.result);
  }

 private:
  Stencil stencil_;
};

}  // namespace

Signature Stencil::signature(const std::string& name) const {
  constexpr double kOperationsToMove = 24;
  Signature signature{
      .name = name,
      .settings = fmt::format("{} {} {} {} {}", static_cast<int>(weighting), outside, name_of(held),
                              name_of(sum), name_of(result)),
      .dtype = result,
      .shape = shape,
      .rules = {leading_rules(shape.size(), shape.size())}};
  double taps = weighting == Weighting::dense ? 1 : 0;
  for (const auto& [axis, size, before, border, divisor] : windows) {
    signature.settings +=
        fmt::format(", {} {} {} {} {}", axis, size, before, static_cast<int>(border), divisor);
    AxisRule& rule = signature.rules[0][axis];
    // The same on both sides, so that a tile also holds whatever its border reflects.
    rule.halo = std::max(before, size - before - 1);
    rule.wraps = border == Border::wrap && size > 1;
    const auto length = static_cast<double>(size);
    taps = weighting == Weighting::dense ? taps * length : taps + length;
  }
  signature.operations = (kOperationsToMove + taps) * (sum == DType::float64 ? 2 : 1);
  return signature;
}

const Node* apply_stencil(Graph& graph, const std::string& name, const Stencil& stencil,
                          const Node* input, const Node* weights) {
  Signature signature = stencil.signature(name);
  std::vector inputs{input};
  if (weights != nullptr) {
    inputs.push_back(weights);
    signature.rules.push_back(leading_rules(0, weights->rank()));
  }
  return graph.apply(std::make_shared<StencilOperator>(std::move(signature), stencil), inputs);
}

}  // namespace headrace::linear

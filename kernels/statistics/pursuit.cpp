#include "kernels/statistics/pursuit.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/device/cpu/cpu_device.hpp"
#include "core/device/cuda/cuda_device.hpp"
#include "kernels/common/headers.hpp"
#include "kernels/statistics/pursuit.cuh"

namespace headrace {
namespace {

Pursuit pursuit_of(const Launch& launch, const KeyDigit& digit) {
  const auto input = [&](std::size_t i) {
    return i < launch.inputs.size() ? reinterpret_cast<const UInt64*>(launch.inputs[i].data)
                                    : nullptr;
  };
  return {.counts = input(0),
          .targets = input(1),
          .prefixes = input(2),
          .result = reinterpret_cast<UInt64*>(launch.result.data),
          .lines = static_cast<UInt32>(launch.result.strides[0]),
          .sought = static_cast<UInt32>(launch.result.box[0].count / 2),
          .bins = static_cast<UInt32>(launch.inputs[0].box.back().count),
          .digit = digit};
}

class CpuPursuit final : public CpuKernel {
 public:
  explicit CpuPursuit(const KeyDigit& digit) : digit_(digit) {}

  void run(const Launch& launch, ThreadPool& pool) const override {
    const Pursuit pursuit = pursuit_of(launch, digit_);
    pool.parallel_for(pursuit.size(), [&](Index target) {
      UInt64 rank = pursuit.rank(target);
      const UInt32 found = Pursuit::bin_holding(rank, pursuit.counts_of(target), digit_.values());
      pursuit.advance(target, found, rank);
    });
  }

 private:
  KeyDigit digit_;
};

class CudaPursuit final : public CudaKernel {
 public:
  CudaPursuit(CudaDevice& device, const KeyDigit& digit)
      : digit_(digit),
        function_(device.function(
            {"#include \"kernels/statistics/pursuit.cuh\"\n", embedded_headers()}, "pursue")) {}

  void enqueue(const Launch& launch, CudaStream& stream) const override {
    const Pursuit pursuit = pursuit_of(launch, digit_);
    stream.call(function_,
                {.blocks_x = pursuit.size(), .threads_x = std::min(digit_.values(), 256U)},
                KernelArguments() << pursuit);
  }

 private:
  KeyDigit digit_;
  CudaFunction function_;
};

class Pursue final : public Operator {
 public:
  Pursue(Signature signature, const KeyDigit& digit)
      : Operator(std::move(signature)), digit_(digit) {}

  [[nodiscard]] std::unique_ptr<Kernel> kernel(Device& device,
                                               const KernelSpec& /*spec*/) const override {
    if (CudaDevice* cuda = device.cuda()) return std::make_unique<CudaPursuit>(*cuda, digit_);
    return std::make_unique<CpuPursuit>(digit_);
  }

 private:
  KeyDigit digit_;
};

}  // namespace

const Node* pursued(Graph& graph, const Node* targets, const Node* counts, const KeyDigit& digit,
                    const Node* prefixes) {
  std::vector<AxisRule> by_target(targets->rank());
  std::vector<AxisRule> by_line(targets->rank());
  for (Axis axis = 1; axis < targets->rank(); ++axis) {
    by_target[axis] = by_line[axis - 1] = AxisRule::follow(axis);
  }
  std::vector inputs{counts, targets};
  Signature signature{.name = "quantile",
                      .settings = fmt::format("pursuit {} {}", digit.shift, digit.width),
                      .dtype = DType::uint64,
                      .shape = targets->shape,
                      .rules = {by_line, by_target},
                      .whole_axes = {0},
                      .operations = 16.0 * digit.values()};
  if (prefixes != nullptr) {
    inputs.push_back(prefixes);
    signature.rules.push_back(by_target);
  }
  return graph.apply(std::make_shared<Pursue>(std::move(signature), digit), inputs);
}

}  // namespace headrace

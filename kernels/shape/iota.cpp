#include "kernels/shape/iota.hpp"

#include "core/device/cpu/cpu_device.hpp"
#include "core/device/cuda/cuda_device.hpp"
#include "kernels/common/headers.hpp"
#include "kernels/shape/iota.cuh"

namespace headrace {
namespace {

IotaTile tile_of(const Launch& launch) {
  const Range& range = launch.result.box[0];
  return {reinterpret_cast<Int64*>(launch.result.data), range.start, range.step, range.count};
}

class CpuIota final : public CpuKernel {
 public:
  void run(const Launch& launch, ThreadPool& /*pool*/) const override {
    const IotaTile tile = tile_of(launch);
    for (Index at = 0; at < tile.count; ++at) tile.write(at);
  }
};

class CudaIota final : public CudaKernel {
 public:
  explicit CudaIota(CudaDevice& device)
      : function_(device.function({"#include \"kernels/shape/iota.cuh\"\n", embedded_headers()},
                                  "iota")) {}

  void enqueue(const Launch& launch, CudaStream& stream) const override {
    constexpr unsigned kThreads = 256;
    const IotaTile tile = tile_of(launch);
    const auto blocks = static_cast<unsigned>(ceil_div(tile.count, kThreads));
    stream.call(function_, {.blocks_x = blocks, .threads_x = kThreads}, KernelArguments() << tile);
  }

 private:
  CudaFunction function_;
};

class Iota final : public Operator {
 public:
  explicit Iota(Index count)
      : Operator({.name = "arange", .dtype = DType::int64, .shape = {count}}) {}

  [[nodiscard]] std::unique_ptr<Kernel> kernel(Device& device,
                                               const KernelSpec& /*spec*/) const override {
    if (CudaDevice* cuda = device.cuda()) return std::make_unique<CudaIota>(*cuda);
    return std::make_unique<CpuIota>();
  }
};

}  // namespace

const Node* iota(Graph& graph, Index count) {
  if (count == 1) return graph.constant(DType::int64, {}, {1});
  return graph.apply(std::make_shared<Iota>(count), {});
}

bool is_iota(const Node* node) {
  const auto* application = node->as<Application>();
  return application != nullptr && dynamic_cast<const Iota*>(application->op.get()) != nullptr;
}

}  // namespace headrace

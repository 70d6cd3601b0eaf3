#include "kernels/chain/chain.hpp"

#include <algorithm>

#include "core/array/strided_copy.hpp"
#include "core/device/cpu/cpu_device.hpp"
#include "core/device/cuda/block_size.hpp"
#include "kernels/chain/emitter.hpp"
#include "kernels/chain/interpreter.hpp"
#include "kernels/chain/nest.hpp"

namespace headrace {
namespace {

constexpr Index kWidestPack = 16;

/// Walks the operands and, as the last array, the result.
Nest nest_of(const Launch& launch, Index width, Index shortest_row) {
  std::vector<Strides> arrays = strides_of(launch.inputs);
  arrays.push_back(launch.result.strides);
  return {shape_of(launch.domain),
          arrays,
          {.leader = launch.inputs.size(), .width = width, .shortest_row = shortest_row}};
}

class CpuChain final : public CpuKernel {
 public:
  explicit CpuChain(Program program) : program_(std::move(program)) {}

  void run(const Launch& launch, ThreadPool& pool) const override {
    constexpr Index kPacksPerTask = 64;
    const Nest nest = nest_of(launch, Interpreter::kBlock, Interpreter::kShortestRow);
    const Index size = size_of(program_.back().dtype);
    pool.parallel_for(ceil_div(nest.kept_items, kPacksPerTask), [&](Index task) {
      Interpreter interpreter(program_, launch);
      std::vector<Index> offsets;
      const Index end = std::min(nest.kept_items, (task + 1) * kPacksPerTask);
      for (Index item = task * kPacksPerTask; item < end; ++item) {
        offsets.assign(launch.inputs.size() + 1, 0);
        const Index count = nest.pack_size(nest.locate_kept(item, offsets));
        strided_copy(launch.result.data + (offsets.back() * size), nest.row.strides.back(),
                     interpreter.evaluate(offsets, nest.row.strides, count), 1, count, size);
      }
    });
  }

 private:
  Program program_;
};

class CudaChain final : public ResizableKernel {
 public:
  CudaChain(CudaDevice& device, const Program& program)
      : ResizableKernel(device.function(chain_kernel_source(program), "map")),
        chain_(program, kWidestPack) {}

  void enqueue(const Launch& launch, CudaStream& stream) const override {
    const auto threads = static_cast<unsigned>(block_threads());
    const Nest nest = nest_of(launch, chain_.width(), 1);
    KernelArguments arguments;
    arguments << launch.result.data;
    chain_.append_arguments(arguments, launch, nest);
    const auto blocks = static_cast<unsigned>(ceil_div(nest.kept_items, threads));
    stream.call(function(), {.blocks_x = blocks, .threads_x = threads}, arguments);
  }

 private:
  EmittedChain chain_;
};

}  // namespace

KernelSource chain_kernel_source(const Program& program) {
  return EmittedChain(program, kWidestPack).source("", "kernels/chain/map.cuh");
}

std::unique_ptr<Kernel> make_chain_kernel(Device& device, const Program& program) {
  if (CudaDevice* cuda = device.cuda()) return std::make_unique<CudaChain>(*cuda, program);
  return std::make_unique<CpuChain>(program);
}

std::unique_ptr<Kernel> make_copy_kernel(Device& device, DType dtype) {
  return make_chain_kernel(device, {{Operand{}, dtype}});
}

}  // namespace headrace

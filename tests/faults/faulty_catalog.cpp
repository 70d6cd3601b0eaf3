// Two more functions for a worker that only tests use. On a GPU, `crash(x)` makes an illegal memory
// access and `hang(x)` is a kernel that never ends. On the CPU, their like happens to the process.

#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <utility>

#include "core/device/cpu/cpu_device.hpp"
#include "core/device/cuda/cuda_device.hpp"
#include "core/expr/call.hpp"

namespace headrace {
namespace {

constexpr const char* kSource = R"(
extern "C" __global__ void crash(volatile int* nowhere) { *nowhere = 1; }
extern "C" __global__ void hang(volatile int*) { for (;;) __nanosleep(1000000); }
)";

class CpuFault final : public CpuKernel {
 public:
  explicit CpuFault(bool hangs) : hangs_(hangs) {}

  void run(const Launch& /*launch*/, ThreadPool& /*pool*/) const override {
    while (hangs_) pause();  // NOLINT(bugprone-infinite-loop)
    std::raise(SIGSEGV);
  }

 private:
  bool hangs_;
};

class CudaFault final : public CudaKernel {
 public:
  CudaFault(CudaDevice& device, const std::string& name)
      : function_(device.function({kSource}, name.c_str())) {}

  void enqueue(const Launch& /*launch*/, CudaStream& stream) const override {
    constexpr std::uintptr_t kUnmapped = 64;
    stream.call(function_, {}, KernelArguments() << kUnmapped);
  }

 private:
  CudaFunction function_;
};

class Fault final : public Operator {
 public:
  using Operator::Operator;

  [[nodiscard]] std::unique_ptr<Kernel> kernel(Device& device,
                                               const KernelSpec& /*spec*/) const override {
    const std::string& name = signature().name;
    if (CudaDevice* cuda = device.cuda()) return std::make_unique<CudaFault>(*cuda, name);
    return std::make_unique<CpuFault>(name == "hang");
  }
};

Value fault(const Call& call) {
  const Node* x = call.array("x");
  Signature signature{.name = call.name(),
                      .dtype = x->dtype,
                      .shape = x->shape,
                      .rules = {leading_rules(x->rank(), x->rank())}};
  return call.graph.apply(std::make_shared<Fault>(std::move(signature)), {x});
}

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage): the linker supplies it.
Catalog real_catalog() asm("__real__ZN8headrace12make_catalogEv");
// NOLINTNEXTLINE(misc-use-internal-linkage): the linker looks for it.
Catalog faulty_catalog() asm("__wrap__ZN8headrace12make_catalogEv");

Catalog faulty_catalog() {
  Catalog catalog = real_catalog();
  catalog.define("headrace.crash", "x", fault);
  catalog.define("headrace.hang", "x", fault);
  return catalog;
}

}  // namespace headrace

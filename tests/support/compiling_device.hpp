#pragma once

#include <gtest/gtest.h>

#include <set>

#include "core/device/cpu/cpu_device.hpp"
#include "core/device/cuda/cuda_device.hpp"
#include "tests/support/planned.hpp"

namespace headrace {

/// Compiles each kernel that is asked of it and runs none, so it needs no GPU.
class CompilingDevice final : public CudaDevice {
 public:
  explicit CompilingDevice(int architecture)
      : traits_{architecture, 100, (architecture == 90 ? 227 : 99) * kKiB} {}

  [[nodiscard]] const DeviceTraits& traits() const override { return host_->traits(); }
  [[nodiscard]] const CudaTraits& cuda_traits() const override { return traits_; }
  Memory allocate(Index bytes) override { return host_->allocate(bytes); }
  Memory allocate_pinned(Index bytes) override { return host_->allocate(bytes); }
  std::unique_ptr<Stream> make_stream(Urgency urgency) override {
    return host_->make_stream(urgency);
  }
  cublasLtContext* blas() override { return nullptr; }

  CudaFunction function(const KernelSource& source, const char* name) override {
    if (compiled.insert(source.text).second) {
      const std::string section = std::string(".text.") + name;
      EXPECT_NE(compile_cubin(source, traits_.architecture).find(section), std::string::npos)
          << name;
    }
    return nullptr;
  }

  std::set<std::string> compiled;

 private:
  CudaTraits traits_;
  std::unique_ptr<Device> host_ = open_cpu_device();
};

/// Compiles the kernels of expressions over x, y and z, and returns how many sources that took.
inline std::size_t compile(const std::vector<std::string>& expressions, DType dtype,
                           int architecture, const std::vector<Shape>& shapes = {{4096, 4096}}) {
  CompilingDevice device(architecture);
  const Planned job(expressions, shapes, gpu_limits(kGiB, kMiB), dtype);
  for (const Sweep* sweep : job.plan.sweeps()) {
    for (const Task& task : sweep->tasks) {
      EXPECT_TRUE(task.op ? task.op->kernel(device, task.spec)
                          : test_catalog().chain_kernel(device, task.spec.chain));
    }
  }
  return device.compiled.size();
}

}  // namespace headrace

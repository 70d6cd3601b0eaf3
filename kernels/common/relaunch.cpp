#include "kernels/common/relaunch.hpp"

#include <utility>

#include "core/device/cpu/cpu_device.hpp"
#include "core/device/cuda/cuda_device.hpp"

namespace headrace {
namespace {

template <class Base>
class Relaunching : public Base {
 public:
  Relaunching(std::unique_ptr<Kernel> inner, Relaunch launches)
      : inner_(std::move(inner)), launches_(std::move(launches)) {}

 protected:
  [[nodiscard]] const Base& inner() const { return dynamic_cast<const Base&>(*inner_); }
  [[nodiscard]] std::vector<Launch> parts(const Launch& launch) const { return launches_(launch); }

 private:
  std::unique_ptr<Kernel> inner_;
  Relaunch launches_;
};

class CpuRelaunching final : public Relaunching<CpuKernel> {
 public:
  using Relaunching::Relaunching;

  void run(const Launch& launch, ThreadPool& pool) const override {
    for (const Launch& part : parts(launch)) inner().run(part, pool);
  }
};

class CudaRelaunching final : public Relaunching<CudaKernel> {
 public:
  using Relaunching::Relaunching;

  void enqueue(const Launch& launch, CudaStream& stream) const override {
    for (const Launch& part : parts(launch)) inner().enqueue(part, stream);
  }
};

}  // namespace

std::unique_ptr<Kernel> relaunched(Device& device, std::unique_ptr<Kernel> inner,
                                   Relaunch launches) {
  if (device.cuda() != nullptr) {
    return std::make_unique<CudaRelaunching>(std::move(inner), std::move(launches));
  }
  return std::make_unique<CpuRelaunching>(std::move(inner), std::move(launches));
}

}  // namespace headrace

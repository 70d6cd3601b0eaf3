#include "core/device/link.hpp"

#include "core/device/cuda/cuda_link.hpp"

namespace headrace {
namespace {

/// The CPU's streams reach all memory as it is.
class CpuLink final : public Link {
 public:
  Memory pin(Bytes pages, Use /*use*/) override {
    return {pages.data(), [](std::byte* /*pages*/) {}};
  }
  std::unique_ptr<DeviceFile> open(int /*descriptor*/) override {
    return std::make_unique<NoFile>();
  }

 private:
  struct NoFile final : DeviceFile {
    bool read(Index /*offset*/, Bytes /*on_device*/) override {
      throw PathRefused("cuFile needs a GPU");
    }
  };
};

}  // namespace

std::unique_ptr<Link> open_link([[maybe_unused]] Device& device) {
  if constexpr (kCudaBuilt) {
    if (device.cuda() != nullptr) return open_cuda_link(device);
  }
  return std::make_unique<CpuLink>();
}

}  // namespace headrace

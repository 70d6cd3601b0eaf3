#include "core/device/cuda/cuda_link.hpp"

#include "core/device/cuda/check.hpp"
#include "core/device/cuda/cufile_driver.hpp"
#include "core/device/cuda/identity.hpp"
#include "core/device/cuda/pinning.hpp"

namespace headrace {
namespace {

class CudaLink final : public Link {
 public:
  explicit CudaLink(int ordinal) : ordinal_(ordinal), cufile_(ordinal) {}

  Memory pin(Bytes pages, Use use) override {
    const bool is_mapped = use == Use::kernels_write;
    Memory pinned = pin_pages(
        ordinal_, pages, is_mapped ? cudaHostRegisterMapped : cudaHostRegisterReadOnly, require);
    if (is_mapped) {
      void* on_device = nullptr;
      require(cudaHostGetDevicePointer(&on_device, pages.data(), 0));
      if (on_device != pages.data()) throw PathRefused("this GPU cannot use the host's addresses");
    }
    return pinned;
  }

  std::unique_ptr<DeviceFile> open(int descriptor) override { return cufile_.open(descriptor); }

 private:
  /// A failure of the context itself shows again in the copy that follows.
  static void require(cudaError_t status) {
    if (status == cudaSuccess) return;
    cudaGetLastError();  // or a library would find it later, and take it for its own
    throw PathRefused(fmt::format("CUDA would not pin the memory: {}", cudaGetErrorString(status)));
  }

  int ordinal_;
  CuFileDriver cufile_;
};

}  // namespace

std::unique_ptr<Link> open_cuda_link(const Device& gpu) {
  return std::make_unique<CudaLink>(ordinal_of(gpu.traits()));
}

}  // namespace headrace

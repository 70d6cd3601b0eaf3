#include "core/device/cuda/cuda_device.hpp"

#include <algorithm>
#include <cstdlib>
#include <list>
#include <mutex>

#include "core/device/cuda/check.hpp"
#include "core/device/cuda/cuda_stream.hpp"

namespace headrace {
namespace {

constexpr int kOldestArchitecture = 80;
constexpr std::size_t kModulesKept = 256;

/// Streams beyond this many share a hardware queue, and so wait for one another.
int max_connections() {
  const char* given = secure_getenv("CUDA_DEVICE_MAX_CONNECTIONS");
  const long count = given != nullptr ? std::strtol(given, nullptr, 10) : 0;
  return count > 0 ? static_cast<int>(std::min(count, 32L)) : 8;
}

using Module = std::shared_ptr<CUlib_st>;

class RuntimeDevice final : public CudaDevice {
 public:
  explicit RuntimeDevice(int ordinal) : ordinal_(ordinal) {
    int count = 0;
    if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess) {
      throw Error(ErrorKind::device, "no usable NVIDIA GPU and driver: {}",
                  cudaGetErrorString(status));
    }
    if (ordinal >= count) {
      throw Error(ErrorKind::device, "there is no cuda:{}; the last GPU is cuda:{}", ordinal,
                  count - 1);
    }
    cudaDeviceProp properties{};
    check_cuda(cudaGetDeviceProperties(&properties, ordinal), "to describe the device");
    const std::string model = static_cast<const char*>(properties.name);
    cuda_traits_ = {.architecture = (10 * properties.major) + properties.minor,
                    .multiprocessors = properties.multiProcessorCount,
                    .shared_bytes = static_cast<Index>(properties.sharedMemPerBlockOptin)};
    if (cuda_traits_.architecture < kOldestArchitecture) {
      throw Error(ErrorKind::device, "the {} is sm_{}, and Headrace needs sm_{} or newer", model,
                  cuda_traits_.architecture, kOldestArchitecture);
    }
    select();
    std::size_t free = 0;
    std::size_t total = 0;
    check_cuda(cudaMemGetInfo(&free, &total), "to measure free memory");
    traits_ = {.name = fmt::format("cuda:{}", ordinal),
               .description = model,
               .free_bytes = static_cast<Index>(free),
               .max_streams = max_connections(),
               .operations_per_second = 4e13,
               .device_count = count};
  }

  [[nodiscard]] const DeviceTraits& traits() const override { return traits_; }
  [[nodiscard]] const CudaTraits& cuda_traits() const override { return cuda_traits_; }

  Memory allocate(Index bytes) override {
    select();
    void* block = nullptr;
    const cudaError_t status = cudaMalloc(&block, bytes);
    if (status == cudaErrorMemoryAllocation) {
      throw Error(ErrorKind::budget, "--device-memory is {}, but {} has only {}MiB free",
                  size_flag(bytes), traits_.name, traits_.free_bytes / kMiB);
    }
    check_cuda(status, "to allocate device memory");
    return {static_cast<std::byte*>(block), cudaFree};
  }

  Memory allocate_pinned(Index bytes) override {
    select();
    void* block = nullptr;
    check_cuda(cudaHostAlloc(&block, bytes, cudaHostAllocMapped), "to pin host memory");
    return {static_cast<std::byte*>(block), cudaFreeHost};
  }

  std::unique_ptr<Stream> make_stream(Urgency urgency) override {
    return make_cuda_stream(ordinal_, urgency);
  }

  CudaFunction function(const KernelSource& source, const char* name) override {
    select();
    const Module module = module_of(source);
    cudaKernel_t kernel = nullptr;
    check_cuda(cudaLibraryGetKernel(&kernel, module.get(), name), "to find a kernel");
    // Asking loads the kernel now. Left to its first launch, that would stall every job.
    cudaFuncAttributes attributes{};
    check_cuda(cudaFuncGetAttributes(&attributes, kernel), "to load a kernel");
    const Index room = cuda_traits_.shared_bytes - static_cast<Index>(attributes.sharedSizeBytes);
    check_cuda(cudaKernelSetAttributeForDevice(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                               static_cast<int>(room), ordinal_),
               "to allow a kernel its shared memory");
    return {module, kernel};
  }

  cublasLtHandle_t blas() override {
    select();
    std::call_once(blas_made_, [this] {
      cublasLtHandle_t handle = nullptr;
      check_cuda(cublasLtCreate(&handle), "to start");
      blas_.reset(handle);
    });
    return blas_.get();
  }

 private:
  struct Loaded {
    std::string source;
    Module module;
  };

  void select() const { check_cuda(cudaSetDevice(ordinal_), "to select the device"); }

  Module module_of(const KernelSource& source) {
    std::unique_lock lock(mutex_);
    if (const auto found = std::ranges::find(recent_, source.text, &Loaded::source);
        found != recent_.end()) {
      recent_.splice(recent_.begin(), recent_, found);
      return found->module;
    }
    lock.unlock();

    const auto cubin = std::make_shared<std::string>(cache_.get(source, cuda_traits_.architecture));
    cudaLibrary_t library = nullptr;
    check_cuda(
        cudaLibraryLoadData(&library, cubin->data(), nullptr, nullptr, 0, nullptr, nullptr, 0),
        "to load a module");
    Module module(library, [cubin](cudaLibrary_t loaded) { cudaLibraryUnload(loaded); });

    lock.lock();
    recent_.push_front({source.text, module});
    if (recent_.size() > kModulesKept) recent_.pop_back();
    return module;
  }

  int ordinal_;
  CudaTraits cuda_traits_;
  DeviceTraits traits_;
  CubinCache cache_{CubinCache::default_folder()};
  std::mutex mutex_;
  std::list<Loaded> recent_;
  std::once_flag blas_made_;
  std::unique_ptr<cublasLtContext, decltype(&cublasLtDestroy)> blas_{nullptr, cublasLtDestroy};
};

}  // namespace

std::unique_ptr<Device> open_cuda_device(int ordinal) {
  return std::make_unique<RuntimeDevice>(ordinal);
}

}  // namespace headrace

#include "core/device/cuda/cuda_device.hpp"

#include <algorithm>
#include <cstdlib>
#include <list>
#include <map>
#include <mutex>

#include "core/device/cuda/check.hpp"
#include "core/device/cuda/cuda_stream.hpp"
#include "core/device/cuda/pinning.hpp"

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

/// The machine code of one source. Whoever needs it first compiles it, and the others wait.
struct Module {
  explicit Module(std::string text) : source(std::move(text)) {}

  std::string source;
  std::mutex mutex;
  std::string cubin;
  std::unique_ptr<CUlib_st, decltype(&cudaLibraryUnload)> library{nullptr, cudaLibraryUnload};
  std::map<std::string, cudaKernel_t> kernels;
};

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
    uses_host_addresses_ =
        properties.hostRegisterSupported != 0 && properties.canUseHostPointerForRegisteredMem != 0;
    // One that is missing is told now, and not in the middle of some job.
    for (const auto load_library : {nvrtc, cublas_lt, cufft}) load_library();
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
    const auto require = [](cudaError_t status) { check_cuda(status, "to pin host memory"); };
    if (!uses_host_addresses_) {
      void* block = nullptr;
      require(cudaHostAlloc(&block, bytes, cudaHostAllocMapped));
      return {static_cast<std::byte*>(block), cudaFreeHost};
    }
    // CUDA's own has small pages. Where those are scattered, a disk reads into it in short
    // requests.
    const std::shared_ptr<std::byte> pages = reserve_host_memory(bytes);
    Memory pinned = pin_pages(ordinal_, Bytes(pages.get(), bytes), cudaHostRegisterMapped, require);
    return {pinned.release(),
            [pages, unpin = pinned.get_deleter()](std::byte* data) { unpin(data); }};
  }

  std::unique_ptr<Stream> make_stream(Urgency urgency) override {
    return make_cuda_stream(ordinal_, urgency);
  }

  CudaFunction function(const KernelSource& source, const char* name) override {
    select();
    const std::shared_ptr<Module> module = module_of(source.text);
    const std::scoped_lock lock(module->mutex);
    if (!module->library) load(*module, source);
    cudaKernel_t& kernel = module->kernels[name];
    if (kernel == nullptr) kernel = ready_kernel(*module, name);
    return {module, kernel};
  }

  cublasLtHandle_t blas() override {
    select();
    std::call_once(blas_made_, [this] {
      cublasLtHandle_t handle = nullptr;
      check_cuda(HEADRACE_SYMBOL(cublas_lt(), cublasLtCreate)(&handle), "to start");
      blas_ = {handle, HEADRACE_SYMBOL(cublas_lt(), cublasLtDestroy)};
    });
    return blas_.get();
  }

 private:
  void select() const { check_cuda(cudaSetDevice(ordinal_), "to select the device"); }

  std::shared_ptr<Module> module_of(const std::string& source) {
    std::list<std::shared_ptr<Module>>
        dropped;  // outlives the lock: unloading can wait for kernels
    const std::scoped_lock lock(mutex_);
    auto found = std::ranges::find(recent_, source, &Module::source);
    if (found == recent_.end()) found = recent_.insert(found, std::make_shared<Module>(source));
    recent_.splice(recent_.begin(), recent_, found);
    if (recent_.size() > kModulesKept) dropped.splice(dropped.end(), recent_, --recent_.end());
    return recent_.front();
  }

  void load(Module& module, const KernelSource& source) const {
    module.cubin = cache_.get(source, cuda_traits_.architecture);
    cudaLibrary_t library = nullptr;
    check_cuda(cudaLibraryLoadData(&library, module.cubin.data(), nullptr, nullptr, 0, nullptr,
                                   nullptr, 0),
               "to load a module");
    module.library.reset(library);
  }

  [[nodiscard]] cudaKernel_t ready_kernel(const Module& module, const char* name) const {
    cudaKernel_t kernel = nullptr;
    check_cuda(cudaLibraryGetKernel(&kernel, module.library.get(), name), "to find a kernel");
    // Asking loads the kernel now. Left to its first launch, that would stall every job.
    cudaFuncAttributes attributes{};
    check_cuda(cudaFuncGetAttributes(&attributes, kernel), "to load a kernel");
    const Index room = cuda_traits_.shared_bytes - static_cast<Index>(attributes.sharedSizeBytes);
    check_cuda(cudaKernelSetAttributeForDevice(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                               static_cast<int>(room), ordinal_),
               "to allow a kernel its shared memory");
    return kernel;
  }

  int ordinal_;
  bool uses_host_addresses_ = false;  // in kernels, for memory that it did not allocate
  CudaTraits cuda_traits_;
  DeviceTraits traits_;
  CubinCache cache_{CubinCache::default_folder()};
  std::mutex mutex_;
  std::list<std::shared_ptr<Module>> recent_;
  std::once_flag blas_made_;
  std::unique_ptr<cublasLtContext, decltype(&cublasLtDestroy)> blas_{nullptr, nullptr};
};

}  // namespace

std::unique_ptr<Device> open_cuda_device(int ordinal) {
  return std::make_unique<RuntimeDevice>(ordinal);
}

}  // namespace headrace

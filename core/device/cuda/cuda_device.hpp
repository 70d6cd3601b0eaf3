#pragma once

#include <cstddef>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <type_traits>
#include <typeindex>
#include <vector>

#include "core/device/cuda/compiler.hpp"
#include "core/device/device.hpp"

struct CUstream_st;
struct CUkern_st;
struct cublasLtContext;

namespace headrace {

/// A kernel in a loaded module, which it keeps loaded.
using CudaFunction = std::shared_ptr<CUkern_st>;

struct CudaTraits {
  int architecture = 0;  // 90 for sm_90
  int multiprocessors = 0;
  Index shared_bytes = 0;  // for one block: 99 KiB on the smallest devices, 227 KiB on an H100
};

struct Grid {
  unsigned blocks_x = 1;
  unsigned blocks_y = 1;
  unsigned threads_x = 1;
  unsigned threads_y = 1;
  unsigned shared_bytes = 0;  // dynamic; with the static, at most CudaTraits::shared_bytes
};

/// Lays out a kernel's one parameter, a struct whose size only its generated source knows.
class KernelArguments {
 public:
  template <class T>
    requires std::is_trivially_copyable_v<T>
  KernelArguments& operator<<(const T& member) {
    align(alignof(T));
    bytes_.resize(bytes_.size() + sizeof(T));
    std::memcpy(&bytes_[bytes_.size() - sizeof(T)], static_cast<const void*>(&member), sizeof(T));
    return *this;
  }

  void align(Index alignment) { bytes_.resize(round_up(std::ssize(bytes_), alignment)); }

  /// With the padding that may end the struct.
  [[nodiscard]] std::vector<std::byte> bytes() const {
    std::vector<std::byte> padded = bytes_;
    padded.resize(round_up(std::ssize(padded), alignof(std::max_align_t)));
    return padded;
  }

 private:
  std::vector<std::byte> bytes_;
};

class CudaStream : public Stream {
 public:
  [[nodiscard]] virtual CUstream_st* handle() const = 0;
  virtual void call(const CudaFunction& function, const Grid& grid,
                    const KernelArguments& arguments) = 0;
  virtual void clear(std::byte* data, Index bytes) = 0;
};

class CudaKernel : public Kernel {
 public:
  virtual void enqueue(const Launch& launch, CudaStream& stream) const = 0;
};

class CudaDevice : public Device {
 public:
  CudaDevice* cuda() final { return this; }

  [[nodiscard]] virtual const CudaTraits& cuda_traits() const = 0;
  /// The `extern "C"` kernel `name` of `source`, compiled if need be and ready to launch.
  virtual CudaFunction function(const KernelSource& source, const char* name) = 0;
  virtual cublasLtContext* blas() = 0;

  /// The device's one `Library`, a set of handles that is made when a kernel first needs it.
  template <class Library>
  Library& library() {
    const std::scoped_lock lock(libraries_mutex_);
    std::shared_ptr<void>& kept = libraries_[typeid(Library)];
    if (!kept) kept = std::make_shared<Library>();
    return *static_cast<Library*>(kept.get());
  }

 private:
  std::mutex libraries_mutex_;
  std::map<std::type_index, std::shared_ptr<void>> libraries_;
};

std::unique_ptr<Device> open_cuda_device(int ordinal);

}  // namespace headrace

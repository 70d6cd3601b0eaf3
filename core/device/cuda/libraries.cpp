#include "core/device/cuda/libraries.hpp"

#include <cublasLt.h>
#include <cuda_runtime_api.h>
#include <cufft.h>
#include <dlfcn.h>

#include <utility>

namespace headrace {
namespace {

SharedLibrary from_toolkit(std::string_view name, int version) {
  return {fmt::format("lib{}.so.{}", name, version), ErrorKind::device,
          fmt::format("a GPU needs the libraries of CUDA {}, among them", CUDART_VERSION / 1000)};
}

}  // namespace

SharedLibrary::SharedLibrary(std::string name, ErrorKind kind, std::string_view who_needs)
    : name_(std::move(name)), handle_(dlopen(name_.c_str(), RTLD_LAZY | RTLD_NODELETE), dlclose) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): dlerror is safe in glibc.
  if (!handle_) throw Error(kind, "{} {}: {}", who_needs, name_, dlerror());
}

void* SharedLibrary::address_of(const std::string& name) const {
  void* address = dlsym(handle_.get(), name.c_str());
  if (address == nullptr) throw Error(ErrorKind::internal, "{} lacks {}", name_, name);
  return address;
}

const SharedLibrary& nvrtc() {
  static const SharedLibrary kLibrary = from_toolkit("nvrtc", CUDART_VERSION / 1000);
  return kLibrary;
}

const SharedLibrary& cublas_lt() {
  static const SharedLibrary kLibrary = from_toolkit("cublasLt", CUBLAS_VER_MAJOR);
  return kLibrary;
}

const SharedLibrary& cufft() {
  static const SharedLibrary kLibrary = from_toolkit("cufft", CUFFT_VER_MAJOR);
  return kLibrary;
}

}  // namespace headrace

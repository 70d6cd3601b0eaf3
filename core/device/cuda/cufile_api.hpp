#pragma once

#include <sys/types.h>

#include <array>
#include <cstddef>

struct CUstream_st;

/// The little of cuFile's binary interface that is used. It is declared here because many toolkits
/// lack the header, and a build from one of those should still use the library where it runs.
namespace headrace::cufile {

inline constexpr const char* kLibrary = "libcufile.so.0";

struct Status {
  int error = 0;
  int cuda_error = 0;
};

struct Description {
  int type = 1;  // a Linux descriptor
  union {
    int descriptor;
    void* windows_handle;
  } file{};
  const void* operations = nullptr;
};

struct Properties {
  std::array<unsigned, 2> driver_version;
  std::array<std::size_t, 2> sizes;
  unsigned status_flags;  // a bit for each kind of storage that GPUDirect reaches
  unsigned control_flags;
  std::array<std::byte, 256> rest;  // with room for later versions to add to it
};

inline constexpr unsigned kAllowsCompatibility = 1U << 1;  // among the control flags
inline constexpr unsigned kFixedArguments = 7;             // a stream's flags: size and offsets
inline constexpr int kCompatibilityParameter = 1;          // of SetFlag
inline constexpr int kLogFileParameter = 1;                // of SetText

using Handle = void*;
using DriverOpen = Status();
using DriverClose = Status();
using DriverGetProperties = Status(Properties*);
using SetFlag = Status(int, bool);
using SetText = Status(int, const char*);
using HandleRegister = Status(Handle*, Description*);
using HandleDeregister = void(Handle);
using StreamRegister = Status(CUstream_st*, unsigned);
using StreamDeregister = Status(CUstream_st*);
using ReadAsync = Status(Handle, void*, std::size_t*, off_t*, off_t*, ssize_t*, CUstream_st*);

}  // namespace headrace::cufile

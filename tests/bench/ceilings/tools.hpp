#pragma once

#include <cuda_runtime.h>
#include <fmt/core.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <algorithm>
#include <chrono>
#include <cstring>
#include <functional>
#include <memory>
#include <random>
#include <stdexcept>
#include <string>
#include <system_error>
#include <vector>

namespace ceilings {

inline constexpr std::size_t kSlot = std::size_t{4} << 20;  // one copy
inline constexpr std::size_t kWindow = 16 * kSlot;          // what a thread takes at a time

using Copy = void (*)(char*, const char*, std::size_t);
template <class T>
using Owned = std::shared_ptr<T>;

inline void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

inline void check(bool succeeded, const std::string& what) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), what);
}

/// Calls a CUDA function that makes a resource, and owns the result.
template <class T, class... Arguments>
Owned<T> own(cudaError_t (*make)(T**, Arguments...), cudaError_t (*release)(T*),
             std::type_identity_t<Arguments>... arguments) {
  T* made = nullptr;
  check(make(&made, arguments...));
  return {made, release};
}

inline void copy_plainly(char* to, const char* from, std::size_t bytes) {
  std::memcpy(to, from, bytes);
}

/// Spares memory the read of each line that is about to be overwritten.
inline void copy_past_the_cache(char* to, const char* from, std::size_t bytes) {
#ifdef __SSE2__
  constexpr std::size_t kLookAhead = 256;
  auto* target = reinterpret_cast<__m128i*>(to);
  const auto* source = reinterpret_cast<const __m128i*>(from);
  for (std::size_t line = 0; line < bytes / sizeof(__m128i); line += 4) {
    __builtin_prefetch(source + line + kLookAhead, 0, 2);
    for (auto i = line; i < line + 4; ++i) _mm_stream_si128(target + i, _mm_load_si128(source + i));
  }
  _mm_sfence();
#else
  copy_plainly(to, from, bytes);
#endif
}

inline std::vector<char> noise() {
  std::vector<char> bytes(kSlot);
  std::ranges::generate(bytes, std::minstd_rand());
  return bytes;
}

inline void report(const std::string& way, std::size_t bytes, const std::function<void()>& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  fmt::print("{}: {:.2f}\n", way, static_cast<double>(bytes) / took.count() / 1e9);
}

}  // namespace ceilings

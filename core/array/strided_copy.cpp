#include "core/array/strided_copy.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace headrace {
namespace {

template <Index kSize>
void copy_each(std::byte* to, Index to_stride, const std::byte* from, Index from_stride,
               Index count) {
  for (Index i = 0; i < count; ++i) {
    std::memcpy(to + (i * to_stride * kSize), from + (i * from_stride * kSize), kSize);
  }
}

}  // namespace

void strided_copy(std::byte* to, Index to_stride, const std::byte* from, Index from_stride,
                  Index count, Index size) {
  if (to_stride == 1 && from_stride == 1) {
    std::memcpy(to, from, count * size);
    return;
  }
  static constexpr std::array kBySize{copy_each<1>, copy_each<2>, copy_each<4>, copy_each<8>,
                                      copy_each<16>};
  kBySize.at(std::countr_zero(static_cast<unsigned>(size)))(to, to_stride, from, from_stride,
                                                            count);
}

void streaming_copy(std::byte* to, const std::byte* from, Index bytes) {
  Index done = 0;
#ifdef __SSE2__
  constexpr Index kLine = 64;
  constexpr Index kPage = 4096;
  const auto address = static_cast<Index>(reinterpret_cast<std::uintptr_t>(to));
  done = std::min(bytes, round_up(address, kLine) - address);
  std::memcpy(to, from, done);
  for (; done + kLine <= bytes; done += kLine) {
    // The hardware's prefetcher stops at each page, and a file's pages are scattered.
    __builtin_prefetch(from + std::min(done + kPage, bytes - 1), 0, 2);
    const auto* source = reinterpret_cast<const __m128i*>(from + done);
    auto* target = reinterpret_cast<__m128i*>(to + done);
#pragma GCC unroll 4
    for (int part = 0; part < 4; ++part) {
      _mm_stream_si128(target + part, _mm_loadu_si128(source + part));
    }
  }
  _mm_sfence();
#endif
  std::memcpy(to + done, from + done, bytes - done);
}

void uncached_copy(std::byte* to, Index to_stride, const std::byte* from, Index from_stride,
                   Index count, Index size) {
  constexpr Index kWorthStreaming = 4 * kKiB;
  if (to_stride == 1 && from_stride == 1 && count * size >= kWorthStreaming) {
    streaming_copy(to, from, count * size);
  } else {
    strided_copy(to, to_stride, from, from_stride, count, size);
  }
}

}  // namespace headrace

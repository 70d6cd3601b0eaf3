#pragma once

#include <algorithm>
#include <chrono>
#include <cstring>
#include <random>

#include "core/array/workspace.hpp"

namespace headrace {

/// In bytes a second, and never 0.
Index rate_of(Index bytes, const auto& action) {
  const auto began = std::chrono::steady_clock::now();
  action();
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - began;
  return std::max<Index>(static_cast<Index>(static_cast<double>(bytes) / elapsed.count()), 1);
}

/// Disturbances only ever slow a run down, and the first also pays for its pages.
Index best_rate_of(Index bytes, const auto& action) {
  return std::max({rate_of(bytes, action), rate_of(bytes, action), rate_of(bytes, action)});
}

/// Random in the bits of `mask`, for each 8 bytes.
inline void fill_with_noise(Bytes bytes, std::uint64_t mask = ~std::uint64_t{0}) {
  std::mt19937_64 random;
  for (std::size_t at = 0; at + sizeof mask <= bytes.size(); at += sizeof mask) {
    const std::uint64_t word = random() & mask;
    std::memcpy(&bytes[at], &word, sizeof word);
  }
}

}  // namespace headrace

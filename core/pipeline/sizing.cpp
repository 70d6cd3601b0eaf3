#include "core/pipeline/sizing.hpp"

#include <algorithm>

#include "core/base/error.hpp"
#include "core/pipeline/block.hpp"

namespace headrace {

Staging size_staging(Index budget, Index depth, Index threads) {
  constexpr Index kLargest = 8 * kMiB;  // with half of it, handing on and unmapping cost an eighth
  constexpr Index kEfficient = 256 * kKiB;
  constexpr Index kSmallest = 4 * kKiB;

  const Index least = Staging{1, depth, kSmallest}.pinned_bytes();
  if (budget < least) {
    throw Error(ErrorKind::budget, "--host-memory {} is too small for --buffers {}; {} would do",
                size_flag(budget), depth, size_flag(least));
  }
  const Index each_depth = (std::max(budget / 2, least) - Staging::kFaultBytes) / (2 * depth);
  threads = std::clamp<Index>(each_depth / kEfficient, 1, threads);
  Staging staging{threads, depth * threads,
                  std::min(round_down(each_depth / threads, kSmallest), kLargest)};
  staging.coding_bytes = budget - staging.pinned_bytes();
  return staging;
}

Coding::Coding(const Sweep& sweep, const Staging& staging) {
  const auto widen = [&](Index& most, const Stored& stored) {
    most = std::max(most, coding_bytes(stored.layout, staging.buffer_bytes));
  };
  for (const Tile& tile : sweep.tiles) {
    if (tile.source) widen(load_bytes, *tile.source);
    for (const Stored& destination : tile.destinations) widen(store_bytes, destination);
  }
  const Index room = staging.coding_bytes / (staging.shared ? 2 : 1);
  // Twice the threads, so that each finds its next block waiting.
  blocks = std::clamp<Index>(room / std::max<Index>(least_bytes(), 1), 1, 2 * staging.threads);
}

}  // namespace headrace

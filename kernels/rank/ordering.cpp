#include "kernels/rank/ordering.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <span>

namespace headrace::ranking {

/// By radix on the first bits that differ, of which it takes enough to leave few ties.
void Ordering::sort(UInt32 count) {
  Int64 least = keys_[0];
  Int64 greatest = keys_[0];
  for (const Int64 key : std::span(keys_, count)) {
    least = std::min(least, key);
    greatest = std::max(greatest, key);
  }
  const auto low = static_cast<UInt64>(least);
  const auto width = static_cast<int>(std::bit_width(static_cast<UInt64>(greatest) - low));
  const int taken = std::min(width, count <= 2048 ? 24 : 32);

  std::array<std::array<UInt32, 256>, 4> starts{};
  for (UInt32 i = 0; i < count; ++i) {
    const UInt64 prefix = (static_cast<UInt64>(keys_[i]) - low) >> (width - taken);
    items_[i] = (prefix << 32U) | i;
    ++starts[0][prefix % 256];
    if (taken > 8) ++starts[1][(prefix >> 8U) % 256];
    if (taken > 16) ++starts[2][(prefix >> 16U) % 256];
    if (taken > 24) ++starts[3][prefix >> 24U];
  }
  for (int digit = 0; 8 * digit < taken; ++digit) {
    auto& next = starts[digit];
    std::exclusive_scan(next.begin(), next.end(), next.begin(), 0U);
    for (const UInt64 item : std::span(items_, count)) {
      places_[next[(item >> (32 + (8 * digit))) % 256]++] = item;
    }
    std::swap(items_, places_);
  }
  if (taken < width) sort_ties(count);
  for (UInt32 place = 0; place < count; ++place)
    places_[static_cast<UInt32>(items_[place])] = place;
}

void Ordering::sort_ties(UInt32 count) {
  const auto prefix = [](UInt64 item) { return item >> 32U; };
  const auto key = [this](UInt64 item) { return key_of_item(item); };
  for (std::span items(items_, count); !items.empty();) {
    const auto first = std::ranges::adjacent_find(items, {}, prefix);
    const auto last = std::find_if(first, items.end(),
                                   [&](UInt64 item) { return prefix(item) != prefix(*first); });
    if (!std::ranges::is_sorted(first, last, {}, key)) std::ranges::sort(first, last, {}, key);
    items = {last, items.end()};
  }
}

}  // namespace headrace::ranking

#include "kernels/rank/sliding.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "kernels/rank/rows.hpp"

namespace headrace::ranking {
namespace {

/// How many keys are sorted at once.
Index capacity_for(Index elements, Index row) {
  return round_up(std::min((4 * elements) + 1024, elements * row), 64);
}

/// A subset of some keys, that finds its member of any rank quickly if that is near the last.
class RankedSet {
 public:
  static Index bytes(Index capacity) { return (3 * 8 * capacity) + (capacity / 8); }

  RankedSet(std::byte* memory, Index capacity)
      : keys_(reinterpret_cast<Int64*>(memory)),
        order_(reinterpret_cast<UInt64*>(keys_ + capacity)),
        places_(order_ + capacity),
        members_(places_ + capacity) {}

  /// To be filled before `reset`. Other calls name a key by its index here.
  [[nodiscard]] Int64* keys() const { return keys_; }

  /// Makes it the empty subset of the first `count` keys.
  void reset(UInt32 count) {
    sort(count);
    for (UInt32 place = 0; place < count; ++place) places_[index_of(order_[place])] = place;
    std::fill_n(members_, ceil_div(count, 64), 0);
    cursor_ = below_ = 0;
  }

  /// Inserts a key with a `change` of 1, and erases it with -1.
  void toggle(UInt32 index, Index change) {
    const UInt64 place = places_[index];
    members_[place / 64] ^= UInt64{1} << (place % 64);
    below_ += static_cast<Index>(place < cursor_) * change;
  }

  Int64 at_rank(Index rank) {
    for (; below_ > rank; --below_) cursor_ = member_until(cursor_ - 1);
    for (cursor_ = member_from(cursor_); below_ < rank; ++below_) {
      cursor_ = member_from(cursor_ + 1);
    }
    return keys_[index_of(order_[cursor_])];
  }

 private:
  static UInt32 index_of(UInt64 item) { return static_cast<UInt32>(item); }

  [[nodiscard]] UInt64 member_from(UInt64 place) const {
    UInt64 bits = members_[place / 64] >> (place % 64);
    for (; bits == 0; bits = members_[place / 64]) place = (place | 63U) + 1;
    return place + std::countr_zero(bits);
  }

  [[nodiscard]] UInt64 member_until(UInt64 place) const {
    UInt64 bits = members_[place / 64] << (63 - (place % 64));
    for (; bits == 0; bits = members_[place / 64]) place = (place & ~UInt64{63}) - 1;
    return place - std::countl_zero(bits);
  }

  /// By radix on the first 32 bits that differ, which an item holds above its index.
  void sort(UInt32 count) {
    const auto [least, greatest] = std::ranges::minmax(std::span(keys_, count));
    const auto low = static_cast<UInt64>(least);
    const auto width = static_cast<int>(std::bit_width(static_cast<UInt64>(greatest) - low));
    const int dropped = std::max(0, width - 32);
    for (UInt32 i = 0; i < count; ++i) {
      order_[i] = ((static_cast<UInt64>(keys_[i]) - low) >> dropped << 32U) | i;
    }
    for (int shift = 32; shift < 32 + width - dropped; shift += 8) {
      const std::span items(order_, count);
      std::array<UInt32, 256> starts{};
      for (const UInt64 item : items) ++starts[(item >> shift) % 256];
      std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0U);
      for (const UInt64 item : items) places_[starts[(item >> shift) % 256]++] = item;
      std::swap(order_, places_);
    }
    if (dropped > 0) sort_ties(std::span(order_, count));
  }

  void sort_ties(std::span<UInt64> items) const {
    const auto prefix = [](UInt64 item) { return item >> 32U; };
    const auto key = [this](UInt64 item) { return keys_[index_of(item)]; };
    while (!items.empty()) {
      const auto first = std::ranges::adjacent_find(items, {}, prefix);
      const auto last = std::find_if(first, items.end(),
                                     [&](UInt64 item) { return prefix(item) != prefix(*first); });
      if (!std::ranges::is_sorted(first, last, {}, key)) std::ranges::sort(first, last, {}, key);
      items = {last, items.end()};
    }
  }

  Int64* keys_;
  UInt64* order_;    // the keys' indices, from the least key's on
  UInt64* places_;   // by index, where in that order a key is
  UInt64* members_;  // a bit for each place
  UInt64 cursor_ = 0;
  Index below_ = 0;  // members before the cursor
};

/// One stretch of a row of results.
template <class Key>
void slide(const Recipe& recipe, const Frame& frame, const Place& place, std::span<const Run> runs,
           Index rank, RankedSet& window) {
  const UInt32 count = row_length(frame, place, recipe.dimensions());
  const Key* corner = static_cast<const Key*>(frame.keys) + place.key;
  Int64* end = window.keys();
  for (const Run& run : runs) end = std::copy_n(corner + run.key, run.length + count - 1, end);
  window.reset(static_cast<UInt32>(end - window.keys()));

  Index tops = 0;
  const auto toggle = [&](UInt32 index, Index change) {
    window.toggle(index, change);
    tops += static_cast<Index>(window.keys()[index] == kTop<Key>) * change;
  };
  const bool has_nan = is_inexact(recipe.dtype);
  std::array<Key, 256> results;
  for (UInt32 i = 0; i < count; ++i) {
    UInt32 first = i;
    for (const Run& run : runs) {
      if (i > 0) toggle(first - 1, -1);
      for (UInt32 j = i > 0 ? run.length - 1 : 0; j < run.length; ++j) toggle(first + j, 1);
      first += run.length + count - 1;
    }
    const UInt32 waiting = i % results.size();
    results[waiting] = has_nan && tops > 0 ? kTop<Key> : static_cast<Key>(window.at_rank(rank));
    if (waiting + 1 == results.size() || i + 1 == count) {
      store_results(recipe.dtype, frame, place.result + i - waiting, results.data(), waiting + 1);
    }
  }
}

}  // namespace

Index sliding_bytes(Index elements, Index row) {
  return RankedSet::bytes(capacity_for(elements, row));
}

void slide_windows(const Recipe& recipe, const Workspace& space, std::span<const Run> runs,
                   ThreadPool& pool) {
  if (runs.empty()) return;  // the job is failing
  Index elements = 0;
  for (const Run& run : runs) elements += run.length;
  const Index rank = recipe.rank.among(elements);
  const Index capacity = capacity_for(elements, space.padding.axes[recipe.dimensions() - 1].results);
  Shape block(recipe.dimensions(), 1);
  block.back() += (capacity - elements) / std::ssize(runs);
  const Frame frame = space.in_blocks(block);

  const Index each = RankedSet::bytes(capacity);
  const Index sliders = std::min(std::ssize(space.rest) / each, kMostSliders);
  const Index most = ceil_div(frame.block_count, sliders);
  in_parts(pool, frame.block_count, most, [&](UInt32 begin, UInt32 end) {
    RankedSet window(&space.rest[begin / most * each], capacity);
    for (UInt32 number = begin; number < end; ++number) {
      const Place place = frame.place_of(number, recipe.dimensions());
      visit_key(recipe, [&]<class Key>() { slide<Key>(recipe, frame, place, runs, rank, window); });
    }
  });
}

}  // namespace headrace::ranking

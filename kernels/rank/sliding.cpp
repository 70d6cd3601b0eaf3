#include "kernels/rank/sliding.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "kernels/rank/ordering.hpp"
#include "kernels/rank/rows.hpp"

namespace headrace::ranking {
namespace {

/// How many keys are sorted at once.
Index capacity_for(Index elements, Index row) {
  return round_up(std::min((4 * elements) + 1024, elements * row), 64);
}

Index bytes_for(Index capacity) { return Ordering::bytes(capacity) + (capacity / 8); }

/// A set of places, that finds its member of any rank quickly if that is near the last one found.
class PlaceSet {
 public:
  PlaceSet(UInt64* bits, UInt32 places) : bits_(bits) {
    std::fill_n(bits, ceil_div(places, 64), 0);
  }

  void insert(UInt64 place) {
    flip(place);
    below_ += static_cast<Index>(place < cursor_);
  }

  void erase(UInt64 place) {
    flip(place);
    below_ -= static_cast<Index>(place < cursor_);
  }

  UInt64 at_rank(Index rank) {
    for (; below_ > rank; --below_) cursor_ = member_until(cursor_ - 1);
    for (cursor_ = member_from(cursor_); below_ < rank; ++below_) {
      cursor_ = member_from(cursor_ + 1);
    }
    return cursor_;
  }

 private:
  void flip(UInt64 place) { bits_[place / 64] ^= UInt64{1} << (place % 64); }

  [[nodiscard]] UInt64 member_from(UInt64 place) const {
    UInt64 bits = bits_[place / 64] >> (place % 64);
    for (; bits == 0; bits = bits_[place / 64]) place = (place | 63U) + 1;
    return place + std::countr_zero(bits);
  }

  [[nodiscard]] UInt64 member_until(UInt64 place) const {
    UInt64 bits = bits_[place / 64] << (63 - (place % 64));
    for (; bits == 0; bits = bits_[place / 64]) place = (place & ~UInt64{63}) - 1;
    return place - std::countl_zero(bits);
  }

  UInt64* bits_;
  UInt64 cursor_ = 0;
  Index below_ = 0;  // members before the cursor
};

struct Slider {
  const Recipe& recipe;
  const Frame& frame;
  std::span<const Run> runs;
  Index rank;
  Index capacity;
  std::byte* memory;

  /// One stretch of a row of results.
  template <class Key>
  void slide(const Place& place) const {
    const UInt32 count = row_length(frame, place, recipe.dimensions());
    const Key* corner = static_cast<const Key*>(frame.keys) + place.key;
    Ordering ordering(memory, capacity);
    Int64* end = ordering.keys();
    for (const Run& run : runs) end = std::copy_n(corner + run.key, run.length + count - 1, end);
    const auto total = static_cast<UInt32>(end - ordering.keys());
    ordering.sort(total);

    UInt64 first_nan = total;
    while (is_inexact(recipe.dtype) && first_nan > 0 &&
           ordering.key_at(first_nan - 1) == kTop<Key>) {
      --first_nan;
    }
    PlaceSet window(reinterpret_cast<UInt64*>(memory + Ordering::bytes(capacity)), total);
    Index nans = 0;
    const auto enter = [&](UInt64 at) {
      window.insert(at);
      nans += static_cast<Index>(at >= first_nan);
    };
    const auto leave = [&](UInt64 at) {
      window.erase(at);
      nans -= static_cast<Index>(at >= first_nan);
    };
    const auto for_each_run = [&](UInt32 first, auto visit) {
      for (const Run& run : runs) {
        visit(first, first + run.length - 1);
        first += run.length + count - 1;
      }
    };

    for_each_run(0, [&](UInt32 first, UInt32 last) {
      for (UInt32 index = first; index <= last; ++index) enter(ordering.place_of(index));
    });
    std::array<Key, 256> results;
    for (UInt32 i = 0;; ++i) {
      const UInt32 waiting = i % results.size();
      results[waiting] =
          nans > 0 ? kTop<Key> : static_cast<Key>(ordering.key_at(window.at_rank(rank)));
      if (waiting + 1 == results.size() || i + 1 == count) {
        store_results(recipe.dtype, frame, place.result + i - waiting, results.data(), waiting + 1);
        if (i + 1 == count) return;
      }
      for_each_run(i, [&](UInt32 first, UInt32 last) {
        leave(ordering.place_of(first));
        enter(ordering.place_of(last + 1));
      });
    }
  }
};

}  // namespace

Index sliding_bytes(Index elements, Index row) { return bytes_for(capacity_for(elements, row)); }

void slide_windows(const Recipe& recipe, const Workspace& space, std::span<const Run> runs,
                   ThreadPool& pool) {
  if (runs.empty()) return;  // the job is failing
  Index elements = 0;
  for (const Run& run : runs) elements += run.length;
  const Index rank = recipe.rank.among(elements);
  const Index capacity =
      capacity_for(elements, space.padding.axes[recipe.dimensions() - 1].results);
  Shape block(recipe.dimensions(), 1);
  block.back() += (capacity - elements) / std::ssize(runs);
  const Frame frame = space.in_blocks(block);

  const Index each = bytes_for(capacity);
  const Index sliders = std::min(std::ssize(space.rest) / each, kMostSliders);
  const Index most = ceil_div(frame.block_count, sliders);
  in_parts(pool, frame.block_count, most, [&](UInt32 begin, UInt32 end) {
    const Slider slider{recipe, frame, runs, rank, capacity, &space.rest[begin / most * each]};
    for (UInt32 number = begin; number < end; ++number) {
      const Place place = frame.place_of(number, recipe.dimensions());
      visit_key(recipe, [&]<class Key>() { slider.slide<Key>(place); });
    }
  });
}

}  // namespace headrace::ranking

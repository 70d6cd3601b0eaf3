#pragma once

#include <cstddef>

#include "kernels/common/types.cuh"

namespace headrace::ranking {

/// Sorts keys in memory that it is lent, and knows each one's place.
class Ordering {
 public:
  static Index bytes(Index capacity) { return 3 * Index{sizeof(Int64)} * capacity; }

  Ordering(std::byte* memory, Index capacity)
      : keys_(reinterpret_cast<Int64*>(memory)),
        items_(reinterpret_cast<UInt64*>(keys_ + capacity)),
        places_(items_ + capacity) {}

  /// To be filled before `sort`, which leaves them where they are.
  [[nodiscard]] Int64* keys() const { return keys_; }
  void sort(UInt32 count);

  [[nodiscard]] UInt64 place_of(UInt32 index) const { return places_[index]; }
  [[nodiscard]] Int64 key_at(UInt64 place) const { return key_of_item(items_[place]); }

 private:
  [[nodiscard]] Int64 key_of_item(UInt64 item) const { return keys_[static_cast<UInt32>(item)]; }
  void sort_ties(UInt32 count);

  Int64* keys_;
  UInt64* items_;  // the first bits of a key, above its index
  UInt64* places_;
};

}  // namespace headrace::ranking

#pragma once

#include "kernels/sort/keys.cuh"
#include "kernels/sort/lines.cuh"

namespace headrace {

/// How a block holds the short lines that it sorts. An item is a key, and perhaps its position.
struct NetworkShape {
  static constexpr UInt32 kThreadBits = 9;
  static constexpr UInt32 kThreads = 1U << kThreadBits;

  UInt32 item_bytes;
  UInt32 held_bits;  // a thread holds 2^held_bits items, which are 128 bytes

  static HEADRACE_INLINE constexpr NetworkShape of(UInt32 key_bytes, bool with_positions) {
    const UInt32 bytes = with_positions ? 2 * key_bytes : key_bytes;
    if (bytes <= 4) return {4, 5};
    return bytes == 8 ? NetworkShape{8, 4} : NetworkShape{16, 3};
  }

  [[nodiscard]] HEADRACE_INLINE constexpr UInt32 items() const { return kThreads << held_bits; }

  /// Where an item lies in shared memory. The gaps spread any stride of a power of 2 over the
  /// banks. For indices with no bit in common, the slot of their sum is the sum of their slots.
  [[nodiscard]] HEADRACE_INLINE constexpr UInt32 slot(UInt32 index) const {
    return index + (index >> held_bits) + (index >> (2 * held_bits));
  }
};

struct NetworkTile {
  const void* values;
  void* result;
  KeyCode code;
  TileLines lines;
  UInt32 length_bits;  // lines are padded to 2^length_bits items
};

}  // namespace headrace

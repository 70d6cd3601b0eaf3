#pragma once

#include "kernels/sort/keys.cuh"

namespace headrace {

inline constexpr UInt32 kSortDigits = 256;

/// How many keys a block of a GPU moves.
HEADRACE_INLINE constexpr UInt32 radix_batch(UInt32 key_bytes) {
  return key_bytes == 8 ? 2048 : 4096;
}

/// Moves the elements of dense lines into the order of one byte of their keys, and keeps ties as
/// they are. Each line is cut into parts: first all parts count their digits, then the counts
/// become places, and then the elements move.
struct RadixPass {
  const void* from;              // numbers in the first pass, and keys after it
  void* to;                      // numbers again in the last, unless positions are wanted
  const UInt32* positions_from;  // unused in the first pass
  void* positions_to;            // UInt32, but Int64 in the last pass; null if not wanted
  UInt32* counts;                // [line][part][digit]
  UInt32* batch_counts;          // [line][batch][digit]: those in the earlier batches of the part
  KeyCode code;
  UInt32 length;
  UInt32 parts;
  UInt32 part_length;
  UInt32 shift;
  bool is_last;

  struct Part {
    UInt32 number;  // within its line
    UInt32 line_start;
    UInt32 begin;
    UInt32 end;
  };

  /// Counted through all lines.
  [[nodiscard]] HEADRACE_INLINE Part part(UInt32 index) const {
    const UInt32 number = index % parts;
    const UInt32 start = index / parts * length;
    const UInt32 end = number + 1 == parts ? length : (number + 1) * part_length;
    return {number, start, start + (number * part_length), start + end};
  }

  [[nodiscard]] HEADRACE_INLINE bool is_first() const { return shift == 0; }

  template <class Bits>
  [[nodiscard]] HEADRACE_INLINE UInt32 digit(Bits key) const {
    return (key >> shift) % kSortDigits;
  }

  /// Calls `move(put)`, where `put(at, key, position)` stores what this pass must of an element.
  /// So the loop in `move` does not ask of each one which pass this is.
  template <class Bits, bool kWithPositions, class Move>
  HEADRACE_INLINE void with_store(const Move& move) const {
    if (!is_last) {
      move([this](UInt32 at, Bits key, UInt32 position) {
        static_cast<Bits*>(to)[at] = key;
        if (kWithPositions) static_cast<UInt32*>(positions_to)[at] = position;
      });
    } else if constexpr (kWithPositions) {
      move([this](UInt32 at, Bits, UInt32 position) {
        static_cast<Int64*>(positions_to)[at] = position;
      });
    } else {
      move([this](UInt32 at, Bits key, UInt32) { static_cast<Bits*>(to)[at] = code.decode(key); });
    }
  }
};

}  // namespace headrace

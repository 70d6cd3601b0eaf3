#pragma once

#include "kernels/sort/keys.cuh"

namespace headrace {

inline constexpr UInt32 kSortDigits = 256;

/// Moves the elements of dense lines into the order of one byte of their keys, and keeps ties as
/// they are. Each line is cut into parts: first all parts count their digits, and then all move.
struct RadixPass {
  const void* from;
  void* to;                      // null where only the positions are wanted
  const UInt32* positions_from;  // null in the first pass
  void* positions_to;            // UInt32, but Int64 in the last pass; null if not wanted
  UInt32* counts;                // [line][part][digit]
  KeyCode code_from;             // between passes the elements stay keys
  KeyCode code_to;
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

  template <class Bits>
  [[nodiscard]] HEADRACE_INLINE Bits key(UInt32 at) const {
    return code_from.encode(static_cast<const Bits*>(from)[at]);
  }
  template <class Bits>
  [[nodiscard]] HEADRACE_INLINE UInt32 digit(Bits key) const {
    return (key >> shift) % kSortDigits;
  }
  [[nodiscard]] HEADRACE_INLINE UInt32 position(UInt32 at, const Part& part) const {
    return positions_from != nullptr ? positions_from[at] : at - part.line_start;
  }

  template <class Bits>
  HEADRACE_INLINE void put_key(UInt32 at, Bits key) const {
    if (to != nullptr) static_cast<Bits*>(to)[at] = code_to.decode(key);
  }
  HEADRACE_INLINE void put_position(UInt32 at, UInt32 position) const {
    if (is_last) {
      static_cast<Int64*>(positions_to)[at] = position;
    } else {
      static_cast<UInt32*>(positions_to)[at] = position;
    }
  }
};

}  // namespace headrace

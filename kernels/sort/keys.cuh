#pragma once

#include "kernels/common/types.cuh"

namespace headrace {

/// Turns the bits of a real number into an unsigned key that orders as the number does, with NaN
/// last. Being data, it lets one kernel serve every dtype of a size.
struct KeyCode {
  UInt64 sign = 0;
  UInt64 magnitude = 0;  // of a float, all bits but the sign
  UInt64 infinity = 0;
  UInt64 also_zero = 0;  // -0.0, where it must tie with 0.0

  template <class Bits>
  [[nodiscard]] HEADRACE_INLINE bool is_nan(Bits bits) const {
    return static_cast<Bits>(bits & magnitude) > static_cast<Bits>(infinity);
  }

  template <class Bits>
  [[nodiscard]] HEADRACE_INLINE Bits encode(Bits bits) const {
    if (bits == static_cast<Bits>(also_zero)) bits = 0;
    const auto key = static_cast<Bits>(bits ^ sign ^ (magnitude & all_if_sign_set(bits)));
    return is_nan(bits) ? static_cast<Bits>(~0UL) : key;
  }

  template <class Bits>
  [[nodiscard]] HEADRACE_INLINE Bits decode(Bits key) const {
    return static_cast<Bits>(key ^ sign ^ (magnitude & ~all_if_sign_set(key)));
  }

 private:
  /// Without a branch, which random signs would defeat.
  template <class Bits>
  [[nodiscard]] HEADRACE_INLINE Bits all_if_sign_set(Bits bits) const {
    return static_cast<Bits>(0 - static_cast<Bits>(static_cast<Bits>(bits & sign) != 0));
  }
};

}  // namespace headrace

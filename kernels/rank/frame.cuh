#pragma once

#include "kernels/filter/border.cuh"
#include "kernels/rank/keys.cuh"

// NVRTC has no std::array.
// NOLINTBEGIN(modernize-avoid-c-arrays)

namespace headrace::ranking {

inline constexpr int kMaxAxes = 8;
inline constexpr UInt32 kAbsent = ~0U;

/// Keys that a GPU moves at once. Each row of keys is a whole number of groups.
template <class Key>
struct alignas(16) Group {
  static constexpr UInt32 kSize = 16 / sizeof(Key);
  Key keys[kSize];
};

struct FrameAxis {
  Index first;  // the array's index for key 0, which may lie past its edge
  Index held;   // that of the input tile's first element
  Index extent;
  UInt32 keys;
  UInt32 needed;        // the keys that some result depends on; others only fill out a block
  UInt32 direct_begin;  // the keys whose own element is in the input tile
  UInt32 direct_end;
  UInt32 size;  // of the window
  UInt32 results;
  UInt32 block;  // results that are computed together
  UInt32 blocks;
  UInt32 input_stride;
  UInt32 key_stride;
  UInt32 result_stride;
  Border border;

  /// Where along the input tile a key's element is, or kAbsent for the constant.
  [[nodiscard]] HEADRACE_INLINE UInt32 source(UInt32 key) const {
    if (key >= direct_begin && key < direct_end) return static_cast<UInt32>(first - held) + key;
    if (key >= needed || border == Border::constant) return kAbsent;
    return static_cast<UInt32>(index_within(border, first + key, extent) - held);
  }
};

/// Where a block of results starts.
struct Place {
  UInt32 key;  // the corner of its first window
  UInt32 result;
  UInt32 left[kMaxAxes];  // results from there to the tile's end
};

/// One launch. Its first kernel pads the input tile into keys, with the borders written out, so
/// that all others find any element of any window at a fixed offset from the window's corner. The
/// last axis is the row. Functions take the number of axes, which device code knows when it is
/// compiled.
struct Frame {
  const void* input;
  void* keys;
  void* result;
  Int64 outside;  // the key of the constant
  UInt32 key_count;
  UInt32 block_count;
  bool reversed;
  FrameAxis axes[kMaxAxes];

  /// Where the input tile holds a row of keys, or kAbsent.
  [[nodiscard]] HEADRACE_INLINE UInt32 source_of_row(UInt32 row, int dimensions) const {
    UInt32 offset = 0;
    for (int i = dimensions - 2; i >= 0; --i) {
      const UInt32 along = axes[i].source(i == 0 ? row : row % axes[i].keys);
      if (along == kAbsent) return kAbsent;
      offset += along * axes[i].input_stride;
      row /= axes[i].keys;
    }
    return offset;
  }

  /// The key of an element of the input tile, by the sources of its row and of its place in that.
  template <class T>
  [[nodiscard]] HEADRACE_INLINE KeyOf<T> key_at(UInt32 row, UInt32 along) const {
    if (row == kAbsent || along == kAbsent) return static_cast<KeyOf<T>>(outside);
    return key_of(static_cast<const T*>(input)[row + along], reversed);
  }

  [[nodiscard]] HEADRACE_INLINE Place place_of(UInt32 block, int dimensions) const {
    Place place{};
    for (int i = dimensions - 1; i >= 0; --i) {
      const UInt32 at = (i == 0 ? block : block % axes[i].blocks) * axes[i].block;
      block /= axes[i].blocks;
      place.key += at * axes[i].key_stride;
      place.result += at * axes[i].result_stride;
      place.left[i] = axes[i].results - at;
    }
    return place;
  }
};

/// A pass in which each key becomes the greatest of itself and three that lie further on.
struct Spread {
  const void* from;
  void* to;
  UInt32 from_count;
  UInt32 to_count;
  UInt32 offsets[3];  // rising
};

}  // namespace headrace::ranking

// NOLINTEND(modernize-avoid-c-arrays)

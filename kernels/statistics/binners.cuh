#pragma once

// The ways in which a tally finds the bin of a value, for both back ends.

#include "kernels/scalar/cast.cuh"
#include "kernels/sort/keys.cuh"
#include "kernels/sort/lines.cuh"
#include "kernels/statistics/limbs.cuh"

namespace headrace {

inline constexpr UInt32 kNoBin = ~0U;

/// Some neighbouring bits of a key.
struct KeyDigit {
  KeyCode code;
  UInt32 shift;
  UInt32 width;

  [[nodiscard]] HEADRACE_INLINE UInt32 values() const { return 1U << width; }
};

/// A block of a GPU has so many threads, and counts a multiple of so many values.
inline constexpr UInt32 kTallyThreads = 512;
inline constexpr UInt32 kTallyStretchUnit = 32 * kTallyThreads;

/// One launch's share of a tally.
struct TallyTile {
  const void* values;
  const void* guide;    // what the binner looks values up in: [entry][line]
  const void* weights;  // null, or one for each value; a bin then has a count for each limb
  UInt64* counts;       // [line][bin]
  TileLines lines;
  UInt32 entries;
  UInt32 bins;
  UInt32 counters;  // in all
  KeyDigit digit;
  Limbs limbs;

  [[nodiscard]] HEADRACE_INLINE UInt32 elements() const { return lines.count * lines.length; }

  /// The bin of the value at this offset, counted through all lines, or kNoBin.
  template <class Binner>
  [[nodiscard]] HEADRACE_INLINE UInt32 bin_of(const Binner& binner, typename Binner::Value value,
                                              UInt32 offset) const {
    const UInt32 line = Binner::kHasLines && lines.count > 1 ? lines.line_at(offset) : 0;
    const UInt32 bin = binner.bin(value, line);
    return bin == kNoBin ? kNoBin : (line * bins) + bin;
  }

  /// Calls `add(counter, amount)` for the parts of a weight.
  template <class Add>
  HEADRACE_INLINE void weigh(UInt32 bin, double weight, const Add& add) const {
    limbs.split(weight, [&](int limb, Int32 amount) { add((bin * limbs.count()) + limb, amount); });
  }
};

/// Of at least one ascending entry, the last that is at most `value`, or else the first.
template <class T>
HEADRACE_INLINE UInt32 last_entry_within(const T* entries, UInt32 count, UInt32 stride, T value) {
  UInt32 found = 0;
  for (; count > 1; count -= count / 2) {
    const UInt32 middle = found + (count / 2);
    found = entries[middle * stride] <= value ? middle : found;
  }
  return found;
}

/// The guide holds ascending edges, and the last bin includes both of its own.
template <class T>
class EdgeBinner {
 public:
  using Value = T;
  static constexpr bool kHasLines = false;

  HEADRACE_INLINE explicit EdgeBinner(const TallyTile& tile)
      : edges_(static_cast<const T*>(tile.guide)),
        bins_(tile.bins),
        first_(edges_[0]),
        last_(edges_[bins_]),
        scale_(static_cast<Guess>(bins_) / distance(last_)) {}

  /// Guesses as if the bins were equal, but only the edges decide.
  [[nodiscard]] HEADRACE_INLINE UInt32 bin(T value, UInt32 /*line*/) const {
    if (!(value >= first_ && value <= last_)) return kNoBin;
    const Guess place = distance(value) * scale_;
    const UInt32 guess =
        place < static_cast<Guess>(bins_ - 1) ? static_cast<Int32>(place) : bins_ - 1;
    if (edges_[guess] <= value && (value < edges_[guess + 1] || guess == bins_ - 1)) return guess;
    return last_entry_within(edges_, bins_, 1, value);
  }

 private:
  using Guess = decltype(T{} * 1.0F);

  [[nodiscard]] HEADRACE_INLINE Guess distance(T value) const {
    return static_cast<Guess>(value) - static_cast<Guess>(first_);
  }

  const T* edges_;
  UInt32 bins_;
  T first_;
  T last_;
  Guess scale_;
};

/// A bin for each value of a digit. For the first digit there is no guide, and one more bin counts
/// NaN. For later ones, the guide holds ascending prefixes: the bits above the digit that a key
/// must have. Each has its own bins, but of equal ones only the last uses them.
template <class Bits>
class DigitBinner {
 public:
  using Value = Bits;
  static constexpr bool kHasLines = true;

  HEADRACE_INLINE explicit DigitBinner(const TallyTile& tile)
      : digit_(tile.digit),
        prefixes_(static_cast<const UInt64*>(tile.guide)),
        entries_(tile.entries),
        lines_(tile.lines.count) {}

  [[nodiscard]] HEADRACE_INLINE UInt32 bin(Bits bits, UInt32 line) const {
    const Bits high = digit_.code.encode(bits) >> digit_.shift;
    if (entries_ == 0) return digit_.code.is_nan(bits) ? digit_.values() : high;
    const UInt64 prefix = high >> digit_.width;
    const UInt32 entry = last_entry_within(prefixes_ + line, entries_, lines_, prefix);
    if (prefixes_[(entry * lines_) + line] != prefix) return kNoBin;
    return (entry << digit_.width) + (high & (digit_.values() - 1));
  }

 private:
  KeyDigit digit_;
  const UInt64* prefixes_;
  UInt32 entries_;
  UInt32 lines_;
};

}  // namespace headrace

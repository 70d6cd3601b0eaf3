#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>

#include "core/base/units.hpp"

namespace headrace {

/// A range of a file's bytes.
struct Extent {
  Index begin = 0;
  Index end = 0;

  [[nodiscard]] Index bytes() const { return end - begin; }
  /// The least extent that holds both.
  [[nodiscard]] Extent joined(Extent other) const {
    if (bytes() == 0 || other.bytes() == 0) return bytes() == 0 ? other : *this;
    return {std::min(begin, other.begin), std::max(end, other.end)};
  }
  /// Grown at both ends to multiples of `unit`.
  [[nodiscard]] Extent widened(Index unit) const {
    return {round_down(begin, unit), round_up(end, unit)};
  }
};

inline constexpr Index kHugePage = 2 * kMiB;

Index page_bytes();

/// Whether the page cache is the file's only storage, as on tmpfs.
bool lives_in_memory(int descriptor);

/// Starts reading exactly the pages that the cache lacks, and does not wait.
void fetch_pages(int descriptor, Extent extent);

/// Reads the huge pages that hold the extent, and some that follow, where the kernel caches files
/// in those. A disk delivers them sooner than small ones.
void fetch_huge_pages(int descriptor, Extent extent);

/// Removes the pages that lie wholly in the extent, unless they are dirty or mapped.
void drop_pages(int descriptor, Extent extent);

/// How much data may stay in the page cache, over any number of files. It starts afresh after a
/// pause, so that each of a daemon's jobs has it anew unless they follow one another closely.
class CacheShare {
 public:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::seconds kPause{10};

  /// `memory` is the machine's.
  explicit CacheShare(Index memory) : memory_(memory) {}

  static CacheShare& of_inputs();
  static CacheShare& of_outputs();

  /// Whether these bytes of a file of that size may stay. If so, they are counted.
  bool admit(Index file_size, Index bytes, Clock::time_point now = Clock::now());
  /// A file that will be read again deserves more room.
  [[nodiscard]] bool admits_for_reuse(Index file_size) const { return file_size <= memory_ / 2; }

 private:
  Index memory_;
  std::atomic<Index> used_ = 0;
  std::atomic<Clock::time_point> last_use_;
};

}  // namespace headrace

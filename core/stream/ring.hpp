#pragma once

#include <atomic>
#include <bit>
#include <limits>
#include <memory>

#include "core/array/array.hpp"

namespace headrace {

class File;

/// Where a ring lies: in the host budget, or else in a mapped file.
struct RingMemory {
  std::shared_ptr<std::byte> data;
  bool is_mapped = false;

  static RingMemory mapping(const File& file, Index bytes);
};

/// The part of a stream of bytes that is still needed: its first `head`, and its latest `capacity`.
/// One thread fills it. Positions count from the stream's start.
class Ring {
 public:
  static constexpr Index kNothing = std::numeric_limits<Index>::max() / 2;

  /// The memory holds the head and the capacity, which are multiples of every element's size.
  void place(RingMemory memory, Index head, Index capacity);

  /// Gives the memory back, once nothing uses it.
  void vacate() { memory_ = {}; }

  /// How far it may be filled now.
  [[nodiscard]] Index limit() const;
  /// The memory of the bytes from `begin`, up to `end` or to where it wraps round.
  [[nodiscard]] Bytes run(Index begin, Index end) const;
  /// Says that a run has been copied, so that the pages of a file need not stay mapped.
  void let_go(Bytes run) const;
  [[nodiscard]] bool has_lost(Index position) const {
    return position >= head_ && position < filled - capacity_;
  }

  std::atomic<Index> filled = 0;
  std::atomic<Index> needed = kNothing;   // from here on, by the sweeps that read it
  std::atomic<Index> drained = kNothing;  // up to here, by the thread that passes it on

 private:
  RingMemory memory_;
  Index head_ = 0;
  Index capacity_ = 0;
};

/// The stream as an array. Whoever reads or writes a box sees to it that the ring holds it.
std::shared_ptr<Array> ring_array(std::shared_ptr<Ring> ring, const Layout& layout,
                                  std::endian byte_order);

/// Where a box lies in flat storage. A range that leaves the array counts as the whole axis.
struct Hull {
  Hull(const Layout& layout, const Box& box);

  Index begin = 0;  // in bytes
  Index end = 0;
};

}  // namespace headrace

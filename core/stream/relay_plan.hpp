#pragma once

#include <map>
#include <vector>

#include "core/stream/stint.hpp"

namespace headrace {

/// The size of a ring, in bytes.
struct RingPlan {
  double frame_bytes = 0;  // that it gains for each frame of the streams
  Index head = 0;          // of which finite results are made, as is x[0]
  Index capacity = 0;
};

/// The sweeps of an endless job, each after those that it reads. Every array that grows with the
/// streams lies in a ring: the inputs, such outputs, and temporaries between two sweeps.
struct RelayPlan {
  /// The roots are stored as the outputs of their numbers. `streams` are the bytes in a frame of
  /// each input. The rings get `flow_bytes` in all beyond what their windows need.
  RelayPlan(const Timeline& timeline, const std::map<std::size_t, Index>& streams, Index flow_bytes,
            const Limits& limits);

  /// The first byte of a ring that a stint needs once its loop is `done` so far.
  [[nodiscard]] Index first_needed(const Stint& stint, Index done, const StoredKey& ring) const;

  std::vector<Stint> stints;
  std::map<StoredKey, RingPlan> rings;
  /// Nothing runs until so many frames have arrived. A stream that ends sooner is read as a file.
  Index warm_up = 0;
};

/// How far a stint can go from `done`, at most to `most`. `can_read` and `can_write` say whether an
/// array is ready up to a byte.
using Readiness = std::function<bool(const Stored&, Index end)>;
Index reach_of(const Stint& stint, Index done, Index most, const Readiness& can_read,
               const Readiness& can_write);

}  // namespace headrace

#pragma once

#include "core/plan/plan.hpp"

namespace headrace {

/// The host memory of a pipeline: as many pinned buffers for each direction, and ordinary memory
/// in which chunks are decoded and encoded.
struct Staging {
  /// Words in which kernels report a failed requirement, one for each running sweep.
  static constexpr Index kFaultBytes = 4 * kKiB;

  Index threads = 1;  // that read, and as many that write
  Index buffers = 1;
  Index buffer_bytes = 0;
  Index coding_bytes = 0;
  bool shared = false;  // so that a sweep leaves half of that to others, where it can

  /// The end of the ordinary memory, which the rings of pipes may hold for as long as they stall.
  [[nodiscard]] Index ring_bytes() const { return coding_bytes / (shared ? Limits::kShares : 2); }
  /// Each way, what only small sweeps may use, so that they never wait for another job's disk.
  [[nodiscard]] Index spare_threads() const { return shared ? 1 : 0; }
  [[nodiscard]] Index spare_buffers() const { return shared && buffers > 2 * threads ? 1 : 0; }
  [[nodiscard]] Index bytes_each_way() const { return buffers * buffer_bytes; }
  [[nodiscard]] Index pinned_bytes() const { return (2 * bytes_each_way()) + kFaultBytes; }
};

/// `depth` buffers for each of the `threads`, as large as is useful, in at most half of the budget.
/// A tight one gives smaller buffers and then fewer threads. Throws if it is too small even for
/// one.
Staging size_staging(Index budget, Index depth, Index threads);

/// The ordinary memory that a sweep needs.
struct Coding {
  Coding(const Sweep& sweep, const Staging& staging);

  Index load_bytes = 0;  // for one block
  Index store_bytes = 0;
  Index blocks = 1;  // each way at once, where there is room

  [[nodiscard]] Index least_bytes() const { return load_bytes + store_bytes; }
};

}  // namespace headrace

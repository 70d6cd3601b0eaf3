#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

#include "daemon/store/rows.hpp"

/// What the loss of its worker means for a job.
namespace headrace::jobs {

inline constexpr std::chrono::seconds kFirstProbation{30};

/// A job that resumed further on than ever is getting somewhere, so its counts start again.
inline void count_loss(store::Tally& tally, bool was_alone, std::int64_t resumed_tiles) {
  if (resumed_tiles > tally.furthest) {
    tally.furthest = resumed_tiles;
    tally.losses = 0;
    tally.strikes = 0;
  }
  ++tally.losses;
  if (was_alone) ++tally.strikes;
  tally.is_suspect = true;
}

/// What is stored while a job runs: it may be the job that gets a whole container killed.
inline store::Tally if_the_daemon_dies(store::Tally tally, std::int64_t resumed_tiles) {
  const bool is_suspect = tally.is_suspect;
  count_loss(tally, false, resumed_tiles);
  tally.is_suspect = is_suspect;
  return tally;
}

/// A job on probation may never be alone, as long as other jobs keep coming to be checked.
inline bool has_lost_too_often(const store::Tally& tally, int max_attempts) {
  constexpr int kSpareLosses = 20;
  return tally.losses >= max_attempts + kSpareLosses;
}

/// How long a suspect has its worker to itself. It grows, so that a fault which takes long to come
/// is at last seen alone; it ends, so that an innocent job does not keep the device for hours.
inline std::chrono::seconds probation_of(const store::Tally& tally) {
  constexpr int kMostGrowths = 10;
  return kFirstProbation * (1 << 2 * std::clamp(tally.losses - 1, 0, kMostGrowths));
}

}  // namespace headrace::jobs

#pragma once

#include <algorithm>
#include <deque>
#include <map>

#include "core/device/link.hpp"
#include "core/pipeline/arena.hpp"
#include "core/pipeline/lane.hpp"
#include "core/pipeline/meter.hpp"
#include "core/pipeline/share.hpp"
#include "core/pipeline/sizing.hpp"

namespace headrace {

/// What all jobs on a device share, made once at the start.
struct Resources {
  Resources(Device& device, Index device_bytes, const Staging& sizes, int streams,
            std::unique_ptr<Link> device_link);

  // Each copy direction has a stream of its own, unless the device offers too few.
  Lane& h2d() { return lanes.front(); }
  Lane& d2h() { return lanes[std::min<std::size_t>(1, lanes.size() - 1)]; }
  Lane& next_compute() {
    return lanes.size() > 2 ? lanes[2 + (computes_given++ % (lanes.size() - 2))] : lanes.back();
  }
  /// The lane of that urgency, if the device had a stream left for it.
  Lane& lane_for(Urgency urgency, Lane& ordinary) {
    const auto found = urgent_lanes.find(urgency);
    return found != urgent_lanes.end() ? found->second : ordinary;
  }

  Staging staging;
  Memory device_memory;
  Memory pinned_memory;
  Memory coding_memory;
  std::unique_ptr<Link> link;
  Arena tiles;
  Arena uploads;
  Arena downloads;
  Arena faults;
  Arena coding;
  Meter meter;
  Share::Whole shares;
  std::size_t computes_given = 0;
  /// By the number of threads, for how long the last trial that staging won spares others one.
  std::map<Index, double> staging_wins_until;

  // Last, so that their threads end before the memory goes.
  std::deque<Lane> lanes;
  std::map<Urgency, Lane> urgent_lanes;
  ThreadPool issuer{"issue", 1};
  ThreadPool readers;
  ThreadPool writers;
};

}  // namespace headrace

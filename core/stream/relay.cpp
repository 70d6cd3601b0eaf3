#include "core/stream/relay.hpp"

#include <algorithm>
#include <utility>

#include "core/base/error.hpp"

namespace headrace {
namespace {

bool stores(const Sweep& sweep, const StoredKey& key) {
  const auto is_it = [&](const Stored& stored) { return key_of(stored) == key; };
  return std::ranges::any_of(
             sweep.tiles,
             [&](const Tile& tile) { return std::ranges::any_of(tile.destinations, is_it); }) ||
         std::ranges::any_of(sweep.tasks, [&](const Task& task) {
           return task.partial_states && is_it(*task.partial_states);
         });
}

/// Nobody waits for such a stint, so its legs are all of full length. That saves moving its states,
/// and keeps the rounding from depending on when frames arrive.
bool only_folds(const Stint& stint) {
  return stint.loop && std::ranges::all_of(stint.strands, [](const Strand& strand) {
           return strand.states.has_value();
         });
}

}  // namespace

Relay::Relay(const Timeline& timeline, const RelayPlan& plan, const Limits& limits, Rings rings,
             Bell& bell, Hooks hooks)
    : timeline_(&timeline),
      plan_(&plan),
      limits_(&limits),
      rings_(std::move(rings)),
      bell_(&bell),
      hooks_(std::move(hooks)) {
  for (const Stint& stint : plan.stints) {
    Track& track = tracks_.emplace_back(Track{stint});
    track.bound = hooks_.bind(track.stint.sweep);
    if (!stint.loop) track.length = 1;
  }
  release();
}

void Relay::follow(const std::function<Arrivals()>& arrivals, bool may_stop) {
  while (!may_stop || !std::ranges::all_of(tracks_, &Track::is_finished)) {
    const std::uint64_t rung = bell_->check();
    const bool was_draining = is_draining();
    const Arrivals now = arrivals();
    if (advance_all(now)) continue;
    if (now.have_ended && !was_draining) return;
    if (now.are_blocked && !was_draining) {
      throw Error(ErrorKind::budget,
                  "parts of this job lag too far behind one another along the endless axis");
    }
    bell_->wait_past(rung);
  }
}

void Relay::finish(Index frames) {
  if (frames < plan_->warm_up || std::ranges::all_of(tracks_, &Track::is_finished)) return;
  const Timeline::Moment end = timeline_->at(frames);
  for (auto track = tracks_.begin(); track != tracks_.end();) {
    for (const Strand& strand : track->stint.strands) {
      const Index length = timeline_->length(strand.growing, end);
      Track& last = *tracks_.insert(track, {track->stint, {}, track->done, length});
      if (track->done < length) {
        last.stint = last_stint(track->stint, strand, *timeline_, end, *limits_);
        last.bound = hooks_.bind(last.stint.sweep);
      }
    }
    track = track->stint.loop ? tracks_.erase(track) : std::next(track);
  }
  follow([&] { return Arrivals{frames, true}; }, true);
}

bool Relay::has_made(const StoredKey& array) const {
  return std::ranges::all_of(tracks_, [&](const Track& track) {
    return (track.is_finished() && track.done > 0) || !stores(track.stint.sweep, array);
  });
}

bool Relay::advance_all(const Arrivals& arrivals) {
  if (arrivals.frames < plan_->warm_up) return false;
  bool has_moved = false;
  for (Track& track : tracks_) has_moved = advance(track, arrivals) || has_moved;
  return has_moved;
}

bool Relay::advance(Track& track, const Arrivals& arrivals) {
  if (track.is_finished()) return false;
  const Stint& stint = track.stint;
  const auto can_read = [this](const Stored& stored, Index end) {
    const auto ring = rings_.find(key_of(stored));
    return ring != rings_.end() ? end <= ring->second->filled : has_made(key_of(stored));
  };
  const auto can_write = [this](const Stored& stored, Index end) {
    const auto ring = rings_.find(key_of(stored));
    return ring == rings_.end() || end <= ring->second->limit();
  };
  const Index full = track.done + std::max<Index>(stint.stride, 1);
  const Index least = only_folds(stint) && !arrivals.have_ended ? full : track.done + 1;
  Index end =
      reach_of(stint, track.done, std::min(full, track.length.value_or(full)), can_read, can_write);
  if (end >= least && !track.length) {
    end = std::min(end, settled_length(stint, *timeline_, moment_at(arrivals.frames)));
  }
  if (end < least) return false;

  std::optional<Leg> leg;
  if (stint.loop) leg = {*stint.loop, {track.done, end - track.done}, track.done > 0};
  hooks_.run(track.bound, leg);
  track.done = end;
  publish(track);
  release();
  return true;
}

void Relay::publish(const Track& track) {
  for (const Tile& tile : track.stint.sweep.tiles) {
    for (const Stored& destination : tile.destinations) {
      const auto ring = rings_.find(key_of(destination));
      if (ring == rings_.end()) continue;
      ring->second->filled = track.stint.hull(tile, destination, {0, track.done}).end;
    }
  }
}

void Relay::release() {
  for (const auto& [key, ring] : rings_) {
    Index first = Ring::kNothing;
    for (const Track& track : tracks_) {
      if (!track.is_finished())
        first = std::min(first, plan_->first_needed(track.stint, track.done, key));
    }
    ring->needed = first;
  }
  bell_->ring();
}

const Timeline::Moment& Relay::moment_at(Index frames) {
  if (latest_ && latest_->first == frames) return latest_->second;
  try {
    return latest_.emplace(frames, timeline_->at(frames)).second;
  } catch (const Error& error) {
    if (error.kind != ErrorKind::invalid) throw;
    return latest_.emplace(frames, timeline_->at(round_down(frames, timeline_->period()))).second;
  }
}

bool Relay::is_draining() const {
  return std::ranges::any_of(
      rings_, [](const auto& entry) { return entry.second->drained < entry.second->filled; });
}

}  // namespace headrace

#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>

#include "core/pipeline/bound_sweep.hpp"
#include "core/pipeline/schedule.hpp"
#include "core/stream/bell.hpp"
#include "core/stream/relay_plan.hpp"

namespace headrace {

using Rings = std::map<StoredKey, std::shared_ptr<Ring>>;

/// Runs an endless job's sweeps, each as far as its rings allow, in legs. Between legs the job
/// holds nothing of the pipeline's.
class Relay {
 public:
  struct Arrivals {
    Index frames = 0;
    bool have_ended = false;
    bool are_blocked = false;  // a ring has no room for the next frame
  };
  struct Hooks {
    std::function<BoundSweep(const Sweep&)> bind;
    std::function<void(const BoundSweep&, std::optional<Leg>)> run;
  };

  /// Binds the plan's sweeps.
  Relay(const Timeline& timeline, const RelayPlan& plan, const Limits& limits, Rings rings,
        Bell& bell, Hooks hooks);

  /// Returns when the streams have ended and all that is settled is done. With `may_stop`, it
  /// returns as soon as nothing is left to do.
  void follow(const std::function<Arrivals()>& arrivals, bool may_stop);
  /// Takes every strand to its end. A fold of nothing is left undone, with all that needs it.
  void finish(Index frames);

  [[nodiscard]] bool has_made(const StoredKey& array) const;

 private:
  struct Track {
    Stint stint;
    BoundSweep bound;
    Index done = 0;
    std::optional<Index> length;  // once it is known

    [[nodiscard]] bool is_finished() const { return length && done >= *length; }
  };

  bool advance_all(const Arrivals& arrivals);
  bool advance(Track& track, const Arrivals& arrivals);
  void publish(const Track& track);
  void release();
  const Timeline::Moment& moment_at(Index frames);
  [[nodiscard]] bool is_draining() const;

  const Timeline* timeline_;
  const RelayPlan* plan_;
  const Limits* limits_;
  Rings rings_;
  Bell* bell_;
  Hooks hooks_;
  std::list<Track> tracks_;
  std::optional<std::pair<Index, Timeline::Moment>> latest_;
};

}  // namespace headrace

#pragma once

#include <functional>
#include <map>

#include "core/pipeline/priority.hpp"
#include "core/pipeline/resources.hpp"

namespace headrace {

/// The memory that a run holds.
struct Admission {
  Lease tiles;
  Lease fault;
  Lease coding;  // in two parts:
  Bytes decoding;
  Bytes encoding;
};

/// The seconds for which a run keeps its memory while others wait for it.
struct Stays {
  double least = 0.5;  // before a higher priority, so that the lower still gets on
  double fair = 5;     // before any; long beside draining and filling the pipeline
};

/// Where sweeps wait for memory, in order of when each is *due*: at once for high priority, and a
/// fixed while after its coming for the others, so that none waits for ever.
///
/// Only the first may take any memory. The others may pass it into the last eighth, which a plan
/// for a shared device never needs, and half of that is kept for small sweeps. The caller locks.
class Line {
 public:
  class Place {
   public:
    /// `debt` is what `debt_of` said as the sweep gave up its memory. `wake` is called once it is
    /// decided, which may be at once.
    Place(Line& line, const Sweep& sweep, Priority priority, double time, double debt,
          std::function<void()> wake);
    Place(const Place&) = delete;
    Place& operator=(const Place&) = delete;
    ~Place();

    [[nodiscard]] bool is_decided() const { return is_decided_; }
    /// Throws if it was refused.
    Admission take();

   private:
    friend class Line;

    Line* line_;
    const Sweep* sweep_;
    Coding coding_;
    Priority priority_;
    double came_;
    std::function<void()> wake_;
    std::multimap<double, Place*>::iterator entry_;
    bool is_decided_ = false;
    Admission admission_;  // incomplete if it was refused
  };

  Line(Resources& resources, Stays stays) : resources_(&resources), stays_(stays) {}

  /// Gives memory to those that it now has room for.
  void admit();

  /// The seconds for which a run, admitted at `since`, has kept others waiting.
  [[nodiscard]] double debt_of(double since, double time) const;
  /// Whether it should now give up its memory.
  [[nodiscard]] bool outstays(Priority priority, double since, double time) const;

 private:
  [[nodiscard]] double due(Priority priority, double time, double debt) const;
  [[nodiscard]] bool decide(Place& place, bool is_first) const;

  Resources* resources_;
  Stays stays_;
  std::multimap<double, Place*> waiting_;
};

}  // namespace headrace

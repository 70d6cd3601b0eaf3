#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include "core/base/units.hpp"

namespace headrace {

/// A run's operations go in order through queues: loads, stores, and one for each compute stream.
enum Queue : std::uint8_t { kLoads, kStores, kFirstCompute };

/// An operation's place in its queue, and how many of each queue must be complete before it starts.
struct Turn {
  std::size_t queue = 0;
  Index number = 0;
  std::vector<Index> after;
};

/// Derives every wait from each slot's last writer and its readers since. No other code orders
/// operations, and operators never see an event.
class Hazards {
 public:
  explicit Hazards(std::size_t queues) : issued_(queues, 0) {}

  Turn next_turn(std::size_t queue) { return {queue, issued_[queue]++, nothing()}; }
  /// A turn that follows all so far.
  [[nodiscard]] Turn barrier() const { return {.after = issued_}; }

  void reads(Turn& turn, const std::byte* slot) {
    History& history = history_of(slot);
    wait_for(turn, history.written);
    history.touched[turn.queue] = turn.number + 1;
  }

  void writes(Turn& turn, const std::byte* slot) {
    History& history = history_of(slot);
    wait_for(turn, history.touched);
    history.written = nothing();
    history.written[turn.queue] = turn.number + 1;
    history.touched = history.written;
  }

 private:
  struct History {
    std::vector<Index> written;
    std::vector<Index> touched;
  };

  [[nodiscard]] std::vector<Index> nothing() const { return std::vector<Index>(issued_.size(), 0); }

  History& history_of(const std::byte* slot) {
    History& history = slots_[slot];
    if (history.written.empty()) history = {nothing(), nothing()};
    return history;
  }

  /// A stream keeps its own order. The pieces of two loads can overtake one another.
  static void wait_for(Turn& turn, const std::vector<Index>& counts) {
    for (std::size_t queue = 0; queue < counts.size(); ++queue) {
      if (queue == turn.queue && queue >= kFirstCompute) continue;
      turn.after[queue] = std::max(turn.after[queue], counts[queue]);
    }
  }

  std::vector<Index> issued_;
  std::map<const std::byte*, History> slots_;
};

}  // namespace headrace

#pragma once

#include <map>
#include <optional>
#include <vector>

#include "core/plan/lowering.hpp"
#include "core/stream/ring.hpp"
#include "core/stream/timeline.hpp"

namespace headrace {

/// Names an array in storage, whatever its layout.
using StoredKey = std::pair<Stored::Kind, std::size_t>;
inline StoredKey key_of(const Stored& stored) { return {stored.kind, stored.number}; }

/// A root that goes along the streams: one that grows with them, or a fold of one.
struct Strand {
  Root root;
  const Node* growing = nullptr;  // the root, or what it folds
  std::optional<Stored> states;   // which a fold stores instead of its destinations
};

/// A sweep of an endless job. One without a loop along the streams runs once, and any other in
/// legs.
struct Stint {
  Sweep sweep;
  std::optional<Axis> loop;
  std::vector<Strand> strands;
  StoredNodes stored;
  Index stride = 0;  // the longest leg

  /// The bytes that a tile has of one of its arrays, over a range of the loop.
  [[nodiscard]] Hull hull(const Tile& tile, const Stored& array, const Range& range) const;
  /// The same, over all the loop from `start` on.
  [[nodiscard]] Hull hull_from(const Tile& tile, const Stored& array, Index start) const;
  /// Shortens its tiles to what a leg can hold.
  void set_stride(Index indices, const Limits& limits);
};

/// The loop that a growing node's axis takes in a sweep, unless that has it whole.
std::optional<Axis> loop_along(const Sweep& sweep, const Node* growing, Axis axis);

/// How far a stint's loop can go, with no tile that more frames could change.
Index settled_length(const Stint& stint, const Timeline& timeline, const Timeline::Moment& moment);

/// The stint that takes a strand to its end, with every tile cut at its array's true edge.
Stint last_stint(const Stint& stint, const Strand& strand, const Timeline& timeline,
                 const Timeline::Moment& end, const Limits& limits);

}  // namespace headrace

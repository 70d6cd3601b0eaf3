#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "core/graph/operator.hpp"
#include "core/plan/region.hpp"
#include "core/plan/regrouping.hpp"

namespace headrace {

/// Kernels count within a tile in 32 bits.
inline constexpr Index kMaxTileElements = Index{1} << 30;

/// An array in storage, seen through a layout.
struct Stored {
  enum class Kind : std::uint8_t { input, literal, output, temporary };

  Kind kind{};
  std::size_t number = 0;  // of an input or output, its place in the job; of a literal, its node
  Layout layout;

  bool operator==(const Stored&) const = default;
};

/// Room on the device for one tile at a time in each of its slots, within the sweep's lease.
struct Buffer {
  Index offset = 0;
  Index slot_bytes = 0;
  Index slots = 0;
};

/// A box of an array that each step holds on the device, densely.
struct Tile {
  DType dtype{};
  Region region;
  AxisOrder order;
  std::optional<Stored> source;      // without one, a task computes it
  std::vector<Stored> destinations;  // each takes as much of the tile as lies within it
  Buffer buffer;
};

/// A region of a view of a tile.
struct TileUse {
  std::size_t tile = 0;
  AxisMap map;
  Region region;
  std::optional<Regrouping> regrouping;  // instead of the map, for a reshape
};

/// A kernel: an operator, the chain that it fuses, or a chain alone.
struct Task {
  std::shared_ptr<const Operator> op;
  KernelSpec spec;
  std::vector<TileUse> inputs;
  Region domain;
  std::size_t result = 0;
  double operations = 0;  // for each element of the result and of `folded`
  Region folded;          // a span for each axis that it folds

  Buffer state;  // a slot for each box of the result whose fold is under way at once
  Buffer scratch;
  /// Where each segment leaves its states, if they cut the fold: [part, result..., word].
  std::optional<Stored> partial_states;
};

/// How a grid is cut into steps, and in which order they go.
struct Tiling {
  Shape grid;
  Shape tile;
  AxisOrder order;

  [[nodiscard]] Index count(Axis loop) const { return ceil_div(grid[loop], tile[loop]); }
  [[nodiscard]] Range range(Axis loop, Index index) const {
    return {index * tile[loop], std::min(tile[loop], grid[loop] - (index * tile[loop]))};
  }
  [[nodiscard]] Index steps() const { return steps(order); }
  [[nodiscard]] Index steps(const std::vector<Axis>& loops) const;
  /// Whether the region's box moves with this loop.
  [[nodiscard]] bool moves(const Region& region, Axis loop) const;
  /// The outermost loop of more than one tile.
  [[nodiscard]] std::optional<Axis> outer_loop() const;
  /// The loops that move a task's result while its fold is unfinished.
  [[nodiscard]] std::vector<Axis> interleaved_loops(const Task& task, const Region& result) const;
  /// The loops that move a region inside one that does not, and so bring its boxes round again.
  [[nodiscard]] std::vector<Axis> recurring_loops(const Region& region) const;
};

/// What a sweep is expected to take.
struct Estimate {
  Index device_bytes = 0;
  Index largest_tile_bytes = 0;
  Index largest_box = 0;  // in elements, of any tile or chain
  double read_bytes = 0;
  double halo_bytes = 0;     // of those read, what neighbouring tiles read too
  double surplus_bytes = 0;  // of chunks, decoded beyond those read
  double written_bytes = 0;
  double seeks = 0;  // to runs far from the last, unless it folds across steps
  double seconds = 0;
  double computing_seconds = 0;  // of all steps
  double kernel_seconds = 0;     // of a step in which every task runs
};

/// A loop that segments divide.
struct Division {
  Axis loop = 0;
  Index parts = 1;
  Index unit = 1;  // each part but the last has a multiple of so many tiles
};

/// One walk over a grid. At each step, tiles whose box has changed are loaded or computed again,
/// and finished ones are stored.
struct Sweep {
  Tiling tiling;
  std::vector<Tile> tiles;
  std::vector<Task> tasks;  // each after those that it reads
  /// A loaded tile that has a slot for each box of its recurring loops, and so reads each once.
  std::optional<std::size_t> kept;
  Index buffers = 1;
  Index streams = 1;
  Index segments = 0;               // none if there is nothing to do
  std::vector<Division> divisions;  // from the outermost; a segment has one part of each
  Estimate estimate;

  [[nodiscard]] Index steps() const { return segments == 0 ? 0 : tiling.steps(); }
  /// Of all that a tile covers over the whole grid.
  [[nodiscard]] double whole_bytes(const Tile& tile) const;
  /// All that it loads and stores.
  [[nodiscard]] std::vector<const Stored*> storage() const;
};

struct Pass {
  Sweep sweep;
  /// Small sweeps that follow once every segment is done: merges of states, and what needs only
  /// their results.
  std::vector<Sweep> closing;
  std::vector<std::size_t>
      spent;  // temporaries that finishing this pass, or any later, never reads
};

/// A pure function of the job, the files' headers and the Limits.
struct Plan {
  std::vector<Pass> passes;
  Index peak_temporary_bytes = 0;

  [[nodiscard]] std::vector<const Sweep*> sweeps() const;
};

struct Limits {
  Index device_budget = 0;
  bool shared = false;
  std::optional<Index> chunk;
  Index buffers = 3;
  Index streams = 1;
  double operations_per_second = 0;
  bool in_order = false;  // segments divide only the outermost loop, as a pipe needs

  /// Of a shared budget, one part in this many is kept for small jobs.
  static constexpr Index kShares = 8;
  [[nodiscard]] Index usable_bytes() const {
    return device_budget - (shared ? device_budget / kShares : 0);
  }
};

}  // namespace headrace

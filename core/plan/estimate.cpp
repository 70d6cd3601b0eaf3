#include "core/plan/estimate.hpp"

#include <algorithm>
#include <utility>

#include "core/plan/grain.hpp"

namespace headrace {
namespace {

constexpr double kReadRate = 20e9;
constexpr double kWriteRate = 10e9;
constexpr double kCodingRate = 0.5e9;  // of one thread
constexpr double kCodingThreads = 16;
constexpr double kLeastPerRun = 64;  // what the gap before a run in a file costs, in bytes
constexpr double kMostPerRun = 4096;
constexpr double kScratchRate = 1e9;        // a temporary also takes room, and may reach a disk
constexpr double kScratchSeconds = 0.004;   // for its file, and the pass that it brings
constexpr double kScratchOperations = 500;  // worth doing again, to save a byte of it
constexpr double kOperationsPerByte = 16;   // that a device could do while moving one in its memory
constexpr double kHiddenWeight = 0.3;  // of work that overlaps, but still takes from other jobs

double real(Index count) { return static_cast<double>(count); }

/// How often a sweep needs a new box of a region, and how many elements those hold in all.
struct Traffic {
  Index boxes = 1;
  double elements = 1;
};

/// Each box once.
Traffic distinct_traffic(const Tiling& tiling, const Region& region) {
  Traffic traffic;
  for (const Span& span : region) {
    const Index tile = span.loop ? tiling.tile[*span.loop] : 1;
    const Range active = span.active(span.loop ? tiling.grid[*span.loop] : 1);
    const Index first = active.start / tile;
    const Index count = (active.last() / tile) - first + 1;
    const auto at = [&](Index i) {
      return span.at(span.loop ? tiling.range(*span.loop, first + i) : Range{});
    };
    double indices = real(at(0).count);
    if (count > 1)
      indices += real(at(count - 1).count) + (real(count - 2) * real(at(count / 2).count));
    traffic.boxes *= count;
    traffic.elements *= std::max(indices, 1.0);
  }
  return traffic;
}

/// A loop that does not move the region brings all its boxes round again, if it is outside one that
/// does.
Traffic repeated_traffic(const Tiling& tiling, const Region& region, Traffic traffic) {
  Index outside = 1;
  for (const Axis loop : tiling.order) {
    if (!tiling.moves(region, loop)) {
      outside *= tiling.count(loop);
      continue;
    }
    traffic.boxes *= outside;
    traffic.elements *= real(std::exchange(outside, 1));
  }
  return traffic;
}

/// What a region covers over a whole grid, not counting what wraps round.
double elements_once(Region region, const Shape& grid) {
  for (Span& span : region) span.wraps = false;
  return real(most_elements(region, grid));
}

/// What it takes to move some bytes of a tile between its file and memory.
struct Access {
  double seconds = 0;
  double seeks = 0;
  double surplus_bytes = 0;
};

/// The tile lies in runs, with a gap before each.
Access flat_access(const Tile& tile, const Layout& layout, const Tiling& tiling, double bytes,
                   double rate) {
  double run = real(size_of(tile.dtype));
  double gap = 0;
  for (auto axis = tile.order.rbegin(); axis != tile.order.rend(); ++axis) {
    const Span& span = tile.region[*axis];
    const Index count = span.most_indices(span.loop ? tiling.tile[*span.loop] : 1);
    run *= real(count);
    const Index skipped = layout.shape[*axis] - (count * span.step);
    gap = real(skipped) * real(layout.strides[*axis]) * real(size_of(tile.dtype));
    if (gap > 0) break;
  }
  const double price = gap > 0 ? std::clamp(gap, kLeastPerRun, kMostPerRun) : 0;
  return {bytes * (1 + (price / run)) / rate, gap >= kMostPerRun ? bytes / run : 0};
}

/// Each chunk is one thread's, and only those of about two tiles are under way at once.
Access chunked_access(const Tile& tile, const Layout& layout, const Tiling& tiling, double bytes) {
  const double share = decoded_share(tile.region, layout, tiling);
  const double chunks =
      share * real(most_elements(tile.region, tiling.tile)) / real(volume(layout.chunks));
  const double threads = std::clamp(2 * chunks, 1.0, kCodingThreads);
  return {.seconds = bytes * share / (threads * kCodingRate), .surplus_bytes = bytes * (share - 1)};
}

Access access_of(const Tile& tile, const Layout& layout, const Tiling& tiling, double bytes,
                 double rate) {
  return volume(layout.chunks) > 1 ? chunked_access(tile, layout, tiling, bytes)
                                   : flat_access(tile, layout, tiling, bytes, rate);
}

class Assessor {
 public:
  Assessor(Sweep& sweep, const Limits& limits)
      : sweep_(&sweep), tiling_(&sweep.tiling), limits_(&limits), steps_(sweep.tiling.steps()) {}

  void run() {
    // Steps that fold into one state wait for one another anyway. Otherwise a second stream fills
    // the tail of each kernel, and a third would only take more memory.
    folds_ = std::ranges::any_of(sweep_->tasks, [&](auto& task) { return carries(task); });
    sweep_->buffers = limits_->buffers;
    sweep_->streams = folds_ ? 1 : std::min({limits_->streams, limits_->buffers, steps_, Index{2}});
    for (Tile& tile : sweep_->tiles) {
      if (tile.source) add_load(tile, *tile.source);
    }
    for (Task& task : sweep_->tasks) add_task(task);

    estimate_.computing_seconds = computing_;
    // All of a kept tile is read in the first of its rounds.
    const double round = std::max({reading_ - keeping_, computing_, writing_}) / rounds_;
    const double first_round = std::max(round, keeping_ + ((reading_ - keeping_) / rounds_));
    estimate_.seconds = first_round + (round * (rounds_ - 1)) +
                        (kHiddenWeight * (reading_ + computing_ + writing_)) + exposed_ +
                        estimate_.kernel_seconds + (real(steps_) * kStepSeconds);
    sweep_->estimate = estimate_;
  }

 private:
  [[nodiscard]] bool carries(const Task& task) const {
    return std::ranges::any_of(tiling_->order,
                               [&](Axis loop) { return tiling_->moves(task.folded, loop); });
  }

  Buffer place(Index slots, Index elements, Index element_bytes) {
    // Saturates, since the first tilings tried may be of absurd size.
    constexpr double kBeyondAnyBudget = 1e18;
    const Buffer buffer{estimate_.device_bytes,
                        round_up(elements * element_bytes, kBufferAlignment), slots};
    const bool absurd =
        real(buffer.offset) + (real(slots) * real(buffer.slot_bytes)) > kBeyondAnyBudget;
    estimate_.device_bytes =
        absurd ? static_cast<Index>(kBeyondAnyBudget) : buffer.offset + (slots * buffer.slot_bytes);
    return buffer;
  }

  Index place_tile(Tile& tile, Index slots) {
    const Index elements = most_elements(tile.region, tiling_->tile);
    tile.buffer = place(slots, elements, size_of(tile.dtype));
    estimate_.largest_box = std::max(estimate_.largest_box, elements);
    estimate_.largest_tile_bytes =
        std::max(estimate_.largest_tile_bytes, elements * size_of(tile.dtype));
    return elements;
  }

  [[nodiscard]] Index kept_slots() const {
    return tiling_->steps(tiling_->recurring_loops(sweep_->tiles[*sweep_->kept].region));
  }

  /// Loads go in order, so a kept tile can be replaced during its last round only if the other
  /// loads of that round are out of the way.
  [[nodiscard]] Index load_slots() const {
    const Index buffers = limits_->buffers;
    return sweep_->kept && buffers > 1 ? std::clamp(kept_slots(), buffers, 3 * buffers) : buffers;
  }

  void add_load(Tile& tile, const Stored& source) {
    const Traffic distinct = distinct_traffic(*tiling_, tile.region);
    const Traffic repeated = repeated_traffic(*tiling_, tile.region, distinct);
    const bool is_kept = sweep_->kept && &tile == &sweep_->tiles[*sweep_->kept];
    const Traffic traffic = is_kept ? distinct : repeated;
    place_tile(tile, is_kept ? kept_slots() : std::min(traffic.boxes, load_slots()));
    const double bytes = traffic.elements * real(size_of(tile.dtype));
    const auto [seconds, seeks, surplus] =
        access_of(tile, source.layout, *tiling_, bytes, kReadRate);
    estimate_.surplus_bytes += surplus;
    estimate_.read_bytes += bytes;
    const double once = elements_once(tile.region, tiling_->grid);
    estimate_.halo_bytes += bytes * (1 - (once / distinct.elements));
    if (!folds_) estimate_.seeks += seeks;
    reading_ += seconds;
    exposed_ += seconds / real(traffic.boxes);
    if (!is_kept) return;
    keeping_ = seconds;
    rounds_ = repeated.elements / distinct.elements;
  }

  void place_scratch(Task& task) {
    TileShapes& largest = task.spec.largest;
    largest.inputs.clear();
    for (const TileUse& use : task.inputs) {
      largest.inputs.push_back(largest_shape(use.region, tiling_->tile));
    }
    largest.result = largest_shape(sweep_->tiles[task.result].region, tiling_->tile);
    largest.folded = most_elements(task.folded, tiling_->tile);
    // A tiling that is past the limit will not run, and its sizes might overflow.
    const bool asks = task.op && estimate_.largest_box <= kMaxTileElements;
    task.scratch = place(sweep_->streams, asks ? task.op->scratch_bytes(largest) : 0, 1);
  }

  void add_task(Task& task) {
    Tile& tile = sweep_->tiles[task.result];
    const bool carried = carries(task);
    const Traffic distinct = distinct_traffic(*tiling_, tile.region);
    const Traffic traffic = carried ? distinct : repeated_traffic(*tiling_, tile.region, distinct);
    const Traffic folded = distinct_traffic(*tiling_, task.folded);

    const Index states =
        carried ? tiling_->steps(tiling_->interleaved_loops(task, tile.region)) : 0;
    // A result that takes many steps has drained long before the next one is ready.
    Index slots = tile.destinations.empty() ? sweep_->streams : limits_->buffers;
    if (states == 1 && folded.boxes >= limits_->buffers) slots = 1;
    const Index results = place_tile(tile, std::min(slots, traffic.boxes));

    const Index state_bytes = carried ? task.op->signature().state_bytes : 0;
    task.state = place(states, results, state_bytes);
    estimate_.largest_box =
        std::max(estimate_.largest_box, most_elements(task.domain, tiling_->tile));
    place_scratch(task);

    const double bytes = traffic.elements * real(size_of(tile.dtype));
    // Each launch also goes through its operands and its state, which makes thin tiles slow.
    double moved = 2 * real(results) * real(state_bytes);
    for (const TileUse& use : task.inputs) {
      const Tile& operand = sweep_->tiles[use.tile];
      moved += real(most_elements(operand.region, tiling_->tile)) * real(size_of(operand.dtype));
    }
    const double launches = real(traffic.boxes) * real(folded.boxes);
    moved = bytes + (moved * launches);
    const double computing =
        ((traffic.elements * folded.elements * task.operations) + (moved * kOperationsPerByte)) /
        limits_->operations_per_second;
    computing_ += computing;
    // A task is skipped while its boxes stay the same, so more steps need not make it shorter.
    estimate_.kernel_seconds += computing / launches;
    for (const Stored& destination : tile.destinations) {
      const auto [seconds, seeks, padding] =
          access_of(tile, destination.layout, *tiling_, bytes, kWriteRate);
      if (!folds_) estimate_.seeks += seeks;
      estimate_.written_bytes += bytes;
      writing_ += seconds;
      if (destination.kind == Stored::Kind::temporary) {
        exposed_ += kScratchSeconds + (bytes / kScratchRate) +
                    (bytes * kScratchOperations / limits_->operations_per_second);
      }
      exposed_ += seconds * real(std::max<Index>(states, 1)) / real(traffic.boxes);
    }
  }

  Sweep* sweep_;
  const Tiling* tiling_;
  const Limits* limits_;
  Index steps_;
  bool folds_ = false;  // across steps
  Estimate estimate_;
  double reading_ = 0;
  double keeping_ = 0;  // the part of that for the kept tile
  double rounds_ = 1;   // in which each box of that tile is used
  double computing_ = 0;
  double writing_ = 0;
  double exposed_ = 0;  // the first loads and the last stores, which nothing hides
};

}  // namespace

void assess(Sweep& sweep, const Limits& limits) { Assessor(sweep, limits).run(); }

}  // namespace headrace

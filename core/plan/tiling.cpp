#include "core/plan/tiling.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <tuple>

#include "core/plan/candidate.hpp"
#include "core/plan/estimate.hpp"
#include "core/plan/grain.hpp"
#include "core/plan/loop_order.hpp"

namespace headrace {
namespace {

constexpr Index kSmallestUsefulTile = 4 * kKiB;  // a budget that needs less is refused instead
constexpr double kNearlyBest = 1.02;             // worth it for less memory
constexpr Index kLittleMemory = 64 * kMiB;       // not worth saving more
constexpr std::size_t kBeamWidth = 12;
constexpr std::size_t kManyTiles = 64;  // each trial then takes long, so the search is narrower
constexpr int kMostRefinements = 24;
constexpr double kLargeSweep = kGiB;  // in bytes moved
constexpr Index kStepsToOverlap = 16;
constexpr Index kWideTile = 128 * kMiB;
constexpr Index kUnbounded = std::numeric_limits<Index>::max();

std::vector<bool> divided_loops(const Tiling& tiling) {
  std::vector<bool> divided(tiling.grid.size());
  for (Axis loop = 0; loop < divided.size(); ++loop) divided[loop] = tiling.count(loop) > 1;
  return divided;
}

/// Lower for a better start: memory that is saved now need not be bought with speed later.
double promise_of(const Candidate& candidate) {
  const Estimate& estimate = candidate.estimate;
  return estimate.seconds * candidate.bytes() *
         std::sqrt(std::sqrt(static_cast<double>(estimate.device_bytes)));
}

/// Least for the best of those within the chunk or, where a window or an item needs more, nearest
/// it.
auto nearness(Index chunk, const Candidate& candidate) {
  return std::pair{std::max(candidate.estimate.largest_tile_bytes, chunk), candidate.rank()};
}

/// Tilings with fewer tiles along one loop, and perhaps more along another.
std::vector<Tiling> neighbours_of(const Tiling& tiling, const Grain& grain) {
  constexpr Index kUnit = 256;  // the libraries' largest blocks
  std::vector<Tiling> neighbours;
  for (const Axis longer : tiling.order) {
    const Index count = tiling.count(longer);
    for (const Index fewer : std::set{ceil_div(count, 8), ceil_div(count, 3)}) {
      if (fewer == count) continue;
      Tiling grown = tiling;
      grown.tile[longer] = grain.part(longer, tiling.grid[longer], count - fewer, kUnit);
      neighbours.push_back(grown);
      for (const Axis shorter : tiling.order) {
        const Index other = tiling.count(shorter);
        for (const Index more : std::set{ceil_div(other, 8), other, 3 * other}) {
          if (shorter == longer) continue;
          neighbours.emplace_back(grown).tile[shorter] =
              grain.part(shorter, grown.grid[shorter], other + more, kUnit);
        }
      }
    }
  }
  return neighbours;
}

/// Halves one loop at a time, from the whole grid in one step. It follows the best tiling for each
/// set of loops that are divided, because dividing a fold costs much at first and pays only later.
class Search {
 public:
  Search(Sweep& sweep, const Limits& limits)
      : sweep_(&sweep), limits_(&limits), orders_(loop_orders(sweep)), grain_(sweep) {
    const Shape grid = sweep.tiling.grid;
    std::vector<Candidate> frontier{tried({grid, grid, orders_.front()})};
    const double fewest_bytes = frontier.front().bytes();
    while (!frontier.empty()) frontier = halvings_of(frontier);
    if (sweep.tiles.size() > kManyTiles) return;
    if (limits.chunk && best_) {
      // A loop may have been halved in vain, while another kept a tile above the chunk.
      const auto measure = std::bind_front(nearness, *limits.chunk);
      climb(nearest(*limits.chunk), measure);
      return;
    }
    if (!best_ || best_->bytes() <= kNearlyBest * fewest_bytes) return;
    // Halving can leave half the budget idle, which costs bytes where tiles overlap or come again.
    climb(*best_, &Candidate::bytes);
    climb(*best_, &Candidate::rank);
  }

  [[nodiscard]] Candidate chosen() {
    if (!best_) return smallest_;
    if (limits_->chunk) return shortened(nearest(*limits_->chunk));
    // A kept tile has most of the memory anyway, and the rest hides the time that it takes to load.
    return shortened(overlapped(widened(sweep_->kept ? *best_ : leanest(*best_))));
  }

 private:
  /// On a shared device, short kernels are worth reading something again.
  Candidate shortened(Candidate from) {
    if (!from.holds_up_others(*limits_)) return from;
    return halved(from, [this](const Candidate& at, const Candidate& next) {
      return at.holds_up_others(*limits_) &&
             next.estimate.kernel_seconds < 0.75 * at.estimate.kernel_seconds;
    });
  }

  /// Nothing hides the first load and the last store, so a large sweep is worth some shorter runs
  /// in its files, to make those a small part of it.
  Candidate overlapped(Candidate from) {
    if (from.bytes() < kLargeSweep || from.tiling.steps() >= kStepsToOverlap) return from;
    return halved(from, [&](const Candidate& at, const Candidate& next) {
      return at.tiling.steps() < kStepsToOverlap && next.estimate.seconds < at.estimate.seconds &&
             next.bytes() <= 1.1 * from.bytes();
    });
  }

  /// The estimate's rates are those of all threads, which only a tile of many pieces keeps at work.
  [[nodiscard]] Candidate widened(const Candidate& from) const {
    Candidate widest = from;
    if (from.bytes() < 2 * kWideTile) return widest;
    for (const Candidate& next : fitting_) {
      const Estimate& estimate = next.estimate;
      if (next.tiling.steps() < widest.tiling.steps() &&
          next.tiling.steps() >= kStepsToOverlap / 2 && estimate.largest_tile_bytes <= kWideTile &&
          next.bytes() <= from.bytes() && next.seconds() <= 1.15 * from.seconds()) {
        widest = next;
      }
    }
    return widest;
  }

  /// Takes the best halving of a loop that `helps`, for as long as there is one.
  Candidate halved(Candidate at, const auto& helps) {
    while (true) {
      std::optional<Candidate> best;
      for (const Axis loop : at.tiling.order) {
        Tiling tiling = at.tiling;
        tiling.tile[loop] = grain_.part(loop, tiling.tile[loop], 2);
        const Candidate next = tried(tiling);
        if (!helps(at, next) || !fits(next.estimate, *limits_) || next.is_too_thin()) continue;
        if (!best || next.rank() < best->rank()) best = next;
      }
      if (!best) return at;
      at = *best;
    }
  }

  Candidate tried(const Tiling& tiling) {
    sweep_->tiling = tiling;
    assess(*sweep_, *limits_);
    const Candidate candidate{tiling, sweep_->estimate};
    const auto size = [](const Estimate& estimate) {
      return std::pair{estimate.largest_box > kMaxTileElements, estimate.device_bytes};
    };
    if (size(candidate.estimate) < size(smallest_.estimate)) smallest_ = candidate;
    if (fits(candidate.estimate, *limits_)) {
      fitting_.push_back(candidate);
      if (!best_ || candidate.rank() < best_->rank()) best_ = candidate;
    }
    return candidate;
  }

  /// Moves to the neighbour that fits and has the least `measure`, while that is less.
  void climb(Candidate at, const auto& measure) {
    for (int round = 0; round < kMostRefinements; ++round) {
      const Tiling from = at.tiling;
      const auto consider = [&](const Tiling& tiling) {
        const Candidate next = tried(tiling);
        if (!fits(next.estimate, *limits_)) return false;
        if (std::invoke(measure, next) < std::invoke(measure, at)) at = next;
        return true;
      };
      for (Tiling tiling : neighbours_of(from, grain_)) {
        // Nothing is read again for the innermost loop's sake, so that is where room is cheapest.
        Index& innermost = tiling.tile[tiling.order.back()];
        for (int halvings = 0; halvings < 4 && !consider(tiling); ++halvings) {
          innermost = grain_.part(tiling.order.back(), innermost, 2);
        }
      }
      if (at.tiling.tile == from.tile) return;
    }
  }

  std::vector<Candidate> halvings_of(const std::vector<Candidate>& frontier) {
    std::map<std::vector<bool>, Candidate> best;
    for (const Candidate& from : frontier) {
      if (!is_worth_halving(from)) continue;
      for (const AxisOrder& order : orders_) {
        for (const Axis loop : order) {
          Tiling tiling{from.tiling.grid, from.tiling.tile, order};
          tiling.tile[loop] = grain_.part(loop, tiling.tile[loop], 2);
          if (tiling.tile == from.tiling.tile) continue;
          const Candidate next = tried(tiling);
          Candidate& rival = best.try_emplace(divided_loops(tiling), next).first->second;
          if (promise_of(next) < promise_of(rival)) rival = next;
        }
      }
    }
    std::vector<Candidate> kept;
    kept.reserve(best.size());
    for (auto& [divided, candidate] : best) kept.push_back(std::move(candidate));
    std::ranges::stable_sort(kept, {}, promise_of);
    kept.resize(std::min(kept.size(), sweep_->tiles.size() > kManyTiles ? 2 : kBeamWidth));
    return kept;
  }

  [[nodiscard]] bool is_worth_halving(const Candidate& candidate) const {
    const Estimate& estimate = candidate.estimate;
    const Index floor = std::min(limits_->chunk.value_or(kGiB), kSmallestUsefulTile);
    if (estimate.largest_tile_bytes <= floor && estimate.largest_box <= floor) return false;
    if (!limits_->chunk) {
      return !best_ ||
             static_cast<double>(candidate.tiling.steps()) * kStepSeconds < best_->seconds();
    }
    return estimate.largest_tile_bytes > *limits_->chunk || !fits(estimate, *limits_) ||
           estimate.kernel_seconds > Candidate::kLongestKernel;
  }

  [[nodiscard]] const Candidate& nearest(Index chunk) const {
    return *std::ranges::min_element(fitting_, {}, std::bind_front(nearness, chunk));
  }

  /// The least memory among those that are nearly the best.
  [[nodiscard]] const Candidate& leanest(const Candidate& best) const {
    return *std::ranges::min_element(fitting_, {}, [&](const Candidate& candidate) {
      const auto [is_thin, cost] = candidate.rank();
      return std::tuple{is_thin, std::max(cost, best.cost() * kNearlyBest),
                        std::max(candidate.estimate.device_bytes, kLittleMemory), cost};
    });
  }

  Sweep* sweep_;
  const Limits* limits_;
  std::vector<AxisOrder> orders_;
  Grain grain_;
  Candidate smallest_{.estimate = {.device_bytes = kUnbounded, .largest_box = kUnbounded}};
  std::vector<Candidate> fitting_;
  std::optional<Candidate> best_;  // of those that fit
};

/// Where tiles come again, tries keeping each of them instead, and takes what reads clearly less.
Candidate with_a_tile_kept(Sweep& sweep, const Limits& limits, const Candidate& plain) {
  constexpr std::size_t kFewTiles = 8;  // each takes a search of its own
  double once = 0;
  for (const Tile& tile : sweep.tiles) {
    if (tile.source) once += sweep.whole_bytes(tile);
  }
  if (sweep.tiles.size() > kFewTiles || plain.estimate.read_bytes <= kNearlyBest * once) {
    return plain;
  }
  Candidate chosen = plain;
  std::optional<std::size_t> kept;
  for (std::size_t number = 0; number < sweep.tiles.size(); ++number) {
    if (!may_be_kept(sweep, sweep.tiles[number])) continue;
    sweep.kept = number;
    const Candidate rival = Search(sweep, limits).chosen();
    const bool recurs = !rival.tiling.recurring_loops(sweep.tiles[number].region).empty();
    const bool gains = rival.bytes() * kNearlyBest < plain.bytes() &&
                       rival.seconds() <= 1.1 * plain.seconds() && rival.rank() < chosen.rank();
    if (recurs && gains && fits(rival.estimate, limits)) {
      chosen = rival;
      kept = number;
    }
  }
  sweep.kept = kept;
  return chosen;
}

}  // namespace

bool fits(const Estimate& estimate, const Limits& limits) {
  return estimate.device_bytes <= limits.usable_bytes() && estimate.largest_box <= kMaxTileElements;
}

void choose_tiling(Sweep& sweep, const Limits& limits) {
  sweep.kept.reset();
  Candidate chosen = Search(sweep, limits).chosen();
  Limits used = limits;
  if (chosen.is_too_thin() && !limits.chunk && limits.streams > 1) {
    // Each stream has its own intermediate tiles, whose room is better spent on thicker ones.
    used.streams = 1;
    chosen = Search(sweep, used).chosen();
  }
  if (!limits.chunk && !limits.in_order) chosen = with_a_tile_kept(sweep, used, chosen);
  sweep.tiling = chosen.tiling;
  assess(sweep, used);
}

}  // namespace headrace

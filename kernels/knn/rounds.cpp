#include "kernels/knn/rounds.hpp"

#include <algorithm>
#include <numbers>
#include <numeric>
#include <utility>

namespace headrace::knn {
namespace {

constexpr Index kLargestSievedDimension = 1 << 16;  // past it, the tolerance lets most rows pass
constexpr Index kLargestBatch = 1 << 14;
constexpr Index kBatchBytes = 48 * kMiB;  // of which a GPU's sketches take half, and stay cached
constexpr Index kRoundBytes = 384 * kMiB;
constexpr Index kPartAlignment = 128;  // a line of a GPU's cache

/// The size of the fewest equal parts that hold `count` with at most about `most` in each.
Index even_part(Index count, Index most, Index unit) {
  return round_up(ceil_div(count, ceil_div(count, std::max(most, unit))), unit);
}

/// Multiples of the golden ratio spread most evenly, however few are taken.
Index scattering_stride(Index rows) {
  auto stride = static_cast<Index>(static_cast<double>(rows) / std::numbers::phi);
  while (std::gcd(stride, rows) != 1) ++stride;
  return stride;
}

Neighbour* lists_of(const Launch& launch) {
  return reinterpret_cast<Neighbour*>(launch.last ? launch.result.data : launch.state);
}

}  // namespace

Rounds::Rounds(const Recipe& recipe, Index rows, Index queries)
    : recipe_(recipe),
      sketch_bytes_(slices_of(recipe.dimension, sizeof(float)) * kSliceBytes),
      batch_(even_part(queries, std::min(kLargestBatch, kBatchBytes / sketch_bytes_), kBlockSide)) {
  // Padding would make the sieve of small tiles far larger than they are.
  const bool is_small = rows < 16 || (rows < 256 && queries < 256);
  if (is_small || recipe.dimension > kLargestSievedDimension) return;
  const Index row_bytes = sketch_bytes_ + (std::min(batch_, queries) / 8);
  round_rows_ = round_up(std::min(rows / 2, kRoundBytes / row_bytes), kBlockSide);
  batch_ = std::min(batch_, queries);
}

template <class Place>
Sieve Rounds::lay_out(Place place) const {
  Sieve sieve{.words = round_rows_ / kGroup};
  place(sieve.centre, recipe_.dimension * sizeof(double));
  place(sieve.scale, sizeof(double));
  place(sieve.query_sketches, round_up(batch_, kBlockSide) * sketch_bytes_);
  place(sieve.gates, batch_ * sizeof(Gate));
  place(sieve.row_sketches, round_rows_ * sketch_bytes_);
  place(sieve.biases, round_rows_ * sizeof(float));
  place(sieve.marks, batch_ * sieve.words * sizeof(UInt64));
  place(sieve.flags, batch_ * Flag::words_for(sieve.words) * sizeof(UInt32));
  return sieve;
}

Index Rounds::scratch_bytes() const {
  Index total = 0;
  if (sieves())
    lay_out([&](const auto* /*part*/, Index bytes) { total += round_up(bytes, kPartAlignment); });
  return total;
}

std::vector<Round> Rounds::of(const Launch& launch, Index most_rows) const {
  const TileView& base = launch.inputs[0];
  const TileView& queries = launch.inputs[1];
  const Index rows = base.box[0].count;
  Round round{.dimension = recipe_.dimension,
              .k = recipe_.k,
              .tile = base.data,
              .tile_rows = rows,
              .first_index = base.box[0].start,
              .stride = scattering_stride(rows)};
  Index opening = rows;
  if (sieves()) {
    std::byte* next = launch.scratch.data();
    round.sieve = lay_out([&]<class T>(T*& part, Index bytes) {
      part = reinterpret_cast<T*>(std::exchange(next, next + round_up(bytes, kPartAlignment)));
    });
    most_rows = std::min(most_rows, round_rows_);
    // Even full lists get a small round first, in case this tile is far better than all before it.
    opening = std::max({recipe_.k, Index{32}, launch.first ? 0 : rows / 64});
  }
  // While lists are young, about k * growth rows pass in a round. With a small k, those cost less
  // than more rounds would.
  const Index early_growth = recipe_.k <= 64 ? 3 : 1;
  const Index growth = launch.first ? early_growth : 7;

  std::vector<Round> rounds;
  for (Index query = 0; query < queries.box[0].count; query += batch_) {
    round.queries = queries.data + (query * recipe_.dimension * size_of(recipe_.dtype));
    round.query_count = std::min(batch_, queries.box[0].count - query);
    round.lists = lists_of(launch) + (query * recipe_.k);
    for (round.rows_before = 0; round.rows_before < rows; round.rows_before += round.rows) {
      const Index wanted = std::max(opening, round.rows_before * growth);
      round.rows = std::min({wanted, most_rows, rows - round.rows_before});
      rounds.push_back(round);
    }
  }
  return rounds;
}

Merging opening_of(const Launch& launch) {
  return {.k = launch.result.box[1].count,
          .query_count = launch.result.box[0].count,
          .carried = launch.first ? nullptr : reinterpret_cast<const Neighbour*>(launch.state),
          .lists = lists_of(launch)};
}

Merging merging_of(const Launch& launch) {
  Merging merging = opening_of(launch);
  merging.stored = reinterpret_cast<const Neighbour*>(launch.inputs[0].data);
  merging.segments = launch.inputs[0].box[0].count;
  return merging;
}

}  // namespace headrace::knn

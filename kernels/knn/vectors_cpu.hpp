#pragma once

#include "kernels/knn/rounds.hpp"

namespace headrace::knn {

/// All that the CPU does with the elements of vectors. It widens them to float64 a block at a time,
/// so only that loop is compiled for each dtype.
class CpuVectors {
 public:
  explicit CpuVectors(const Recipe& recipe);

  [[nodiscard]] double cost(const Round& round, Index query, Index tile_row) const;
  void prefetch(const Round& round, Index tile_row) const;

  /// Finds the sieve's centre and scale.
  void survey(const Round& round) const;
  /// Each makes a float32 sketch, and its gate or bias.
  void sketch_query(const Round& round, Index query) const;
  void sketch_row(const Round& round, Index row) const;

 private:
  static constexpr Index kBlock = 256;

  /// Returns how many elements there were from `start` on, up to kBlock.
  Index widen(const void* matrix, Index vector, Index start, double* to) const;
  [[nodiscard]] double squared_length(const void* matrix, Index vector) const;

  template <Metric kMetric>
  [[nodiscard]] double cost_by(const Round& round, Index query, Index tile_row) const;
  template <Metric kMetric, bool kIsQuery>
  void sketch(const Round& round, Index number) const;

  Recipe recipe_;
  Index row_bytes_;
  void (*widen_)(const void* elements, Index first, Index count, double* to);
};

}  // namespace headrace::knn

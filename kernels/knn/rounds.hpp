#pragma once

#include <vector>

#include "core/array/dtype.hpp"
#include "core/device/kernel.hpp"
#include "kernels/knn/round.cuh"

namespace headrace::knn {

struct Recipe {
  DType dtype{};
  Metric metric{};
  Index dimension = 0;
  Index k = 0;
};

/// Divides the work of a launch into rounds, and its scratch into their sieve.
class Rounds {
 public:
  /// For tiles of up to so many rows and queries.
  Rounds(const Recipe& recipe, Index rows, Index queries);

  [[nodiscard]] bool sieves() const { return round_rows_ > 0; }
  [[nodiscard]] Index scratch_bytes() const;

  /// In order: those of one batch of queries, then those of the next.
  [[nodiscard]] std::vector<Round> of(const Launch& launch, Index most_rows = kMaxElements) const;

 private:
  template <class Place>
  Sieve lay_out(Place place) const;

  Recipe recipe_;
  Index sketch_bytes_;  // in float32, the widest that a back end uses
  Index batch_;
  Index round_rows_ = 0;
};

/// How a launch's lists begin. A search has no stored lists to take in.
Merging opening_of(const Launch& launch);
Merging merging_of(const Launch& launch);

}  // namespace headrace::knn

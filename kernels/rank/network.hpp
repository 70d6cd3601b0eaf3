#pragma once

#include <cstdint>
#include <vector>

#include "core/array/box.hpp"

namespace headrace::ranking {

/// An index along each axis, from the corner of a block's first window.
using Point = std::vector<Index>;

/// A footprint that is known before any work.
struct Footprint {
  Shape shape;
  std::vector<std::uint8_t> mask;  // in C order

  [[nodiscard]] Index count() const;
  /// How many elements lie in all the windows of a block.
  [[nodiscard]] Index shared_by(const Shape& block) const;
};

/// Comparisons, the same for any data, that give one rank of each window of a block.
struct Network {
  enum class Action : std::uint8_t { load, lesser, greater, unless_nan };

  /// A load reads `points[a]`. Any other step takes the values of the earlier steps `a` and `b`.
  struct Step {
    Action action{};
    std::size_t a = 0;
    std::size_t b = 0;

    auto operator<=>(const Step&) const = default;
  };

  struct Result {
    Point point;
    std::size_t step = 0;
  };

  std::vector<Point> points;
  std::vector<Step> steps;
  std::vector<Result> results;
};

/// What all the block's windows share is sorted once, and cut down to the keys that may still have
/// the rank. Then each half of the block merges in what its own windows share, and so on down.
/// With `has_nan`, a window that holds the top key gives the top key.
Network selection_network(const Footprint& footprint, Index rank, const Shape& block, bool has_nan);

}  // namespace headrace::ranking

#pragma once

#include <optional>
#include <vector>

#include "core/plan/region.hpp"

namespace headrace {

/// A C-order reshape, as groups of neighbouring axes that hold the same elements on both sides.
/// A tile that has each group's inner axes whole serves a box of the new shape through strides.
class Regrouping {
 public:
  struct Place {
    Index offset = 0;  // in elements
    Strides strides;
  };

  Regrouping(Shape from, Shape to);

  /// The region of the old shape that holds one of the new, if spans can express it.
  [[nodiscard]] std::optional<Region> needed(const Region& wanted) const;
  /// Where a step's box of the new shape lies in a dense tile of the box that it needed.
  [[nodiscard]] Place place(const Region& region, const Box& step) const;

 private:
  struct Group {
    std::vector<Axis> from;  // without axes of extent 1
    std::vector<Axis> to;
  };

  Shape from_;
  Shape to_;
  std::vector<Group> groups_;
};

}  // namespace headrace

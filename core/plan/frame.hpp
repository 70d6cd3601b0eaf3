#pragma once

#include <map>

#include "core/graph/graph.hpp"
#include "core/plan/region.hpp"

namespace headrace {

/// The loops that computing a root takes, and the spans that they give to its axes and to those
/// that it folds. Loops come in the order of what the root reads, and there are none of extent 1,
/// so that uses of one array have one grid however they transpose it.
class Frame {
 public:
  /// Of the loops that it would have, those numbered in `dropped` become whole axes.
  explicit Frame(const Node* root, LoopSet dropped = {});

  Shape grid;
  Region result;
  std::map<Axis, Span> folds;

 private:
  Span add_loop(Index extent);

  LoopSet dropped_;  // of the loops still to come
};

}  // namespace headrace

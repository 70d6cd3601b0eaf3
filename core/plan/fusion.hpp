#pragma once

#include <vector>

#include "core/plan/lowering.hpp"

namespace headrace {

struct FusedSweep {
  Sweep sweep;
  std::size_t level = 0;  // how many sweeps must come before it, one after another
  // What it was lowered from.
  std::vector<Root> roots;
  StoredNodes stored;
};

/// Decides which operators fuse with their consumers and which leave their result in a temporary,
/// and which roots share a sweep. The sweeps come by level. Temporaries take their node's id.
std::vector<FusedSweep> fuse(const std::vector<Root>& outputs, const Limits& limits);

}  // namespace headrace

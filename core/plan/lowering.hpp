#pragma once

#include <map>
#include <optional>
#include <vector>

#include "core/graph/graph.hpp"
#include "core/plan/plan.hpp"

namespace headrace {

/// The most that one chain may name, so that its kernel's arguments fit in a launch.
inline constexpr std::size_t kMaxChainOperands = 256;
inline constexpr std::size_t kMaxChainConstants = 512;

/// Each use of an operator in another region computes it again, which can multiply without end.
inline constexpr std::size_t kMaxSweepTiles = 640;

/// A node that a sweep computes and stores.
struct Root {
  const Node* node = nullptr;
  std::vector<Stored> destinations;  // each in C order
};

using StoredNodes = std::map<const Node*, Stored>;

/// The tiles and tasks that compute roots from the `stored` nodes, as yet untiled. The grid is the
/// loops that their frames begin with in common, less those `dropped`; their other axes are whole.
/// Only a root folds across steps; an operator further in gets its folded axes whole. Gives nothing
/// if some operator cannot be fused.
std::optional<Sweep> lower(const std::vector<Root>& roots, const StoredNodes& stored,
                           LoopSet dropped = {});

}  // namespace headrace

#pragma once

#include <set>
#include <vector>

#include "core/plan/lowering.hpp"

namespace headrace {

/// Ordered by id rather than by address, so that every worker makes the same plan.
struct ById {
  bool operator()(const Node* a, const Node* b) const { return a->id < b->id; }
};
using NodeSet = std::set<const Node*, ById>;

/// The nodes that may be either fused with their consumers or cut: stored by an earlier sweep.
std::vector<const Node*> cut_candidates(const std::vector<Root>& outputs);

/// The views that keep a part of an operator's result, which may be stored in its place.
std::vector<const Node*> crops_of(const std::vector<Root>& outputs);

/// The nodes under `root` at which its sweep stops and reads storage.
NodeSet leaves_of(const Node* root, const NodeSet& cuts);

/// The root whose sweep stores a leaf, if the job computes it.
const Node* producer_of(const Node* leaf);

}  // namespace headrace

#pragma once

#include <map>
#include <vector>

#include "core/graph/graph.hpp"
#include "core/plan/segments.hpp"

namespace headrace {

/// Temporaries are numbered below this.
inline constexpr std::size_t kTemporaryNumbers = 2 * Graph::kMaxNodes;

/// The passes that store each of `outputs` in C order, flat unless `chunked` has a layout under its
/// number. There is always at least one. Throws if the budget is too small, naming one that would
/// do.
Plan make_plan(const std::vector<const Node*>& outputs, const Limits& limits,
               const std::map<std::size_t, Layout>& chunked = {}, const CutShards& shards = {});

}  // namespace headrace

#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/expr/catalog.hpp"
#include "core/expr/definition.hpp"
#include "core/graph/graph.hpp"

namespace headrace {

struct NamedNode {
  std::string name;
  const Node* node = nullptr;
};

struct Evaluation {
  /// The inputs, then each computed name that is or converts to an array, in the job's order.
  std::vector<NamedNode> arrays;
  /// What to tell a user who makes an output of a name that holds several results, or no array.
  std::map<std::string, std::string> remarks;
  std::vector<std::string> warnings;
};

/// Adds to `graph` what the definitions compute. They may come in any order.
Evaluation evaluate(Graph& graph, const Catalog& catalog, const std::vector<NamedNode>& inputs,
                    const std::vector<Definition>& definitions, Precision precision,
                    Index room = kGiB);

}  // namespace headrace

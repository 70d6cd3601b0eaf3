#pragma once

#include <vector>

#include "core/engine/job.hpp"
#include "core/expr/call.hpp"
#include "core/expr/evaluate.hpp"
#include "core/format/input.hpp"

namespace headrace {

/// What turns a job's text into a graph.
struct Language {
  const Catalog* catalog = nullptr;
  Precision precision{};
  Index room = 0;  // on the device, for one step's tiles
};

/// A job's expressions as a graph, with the dtype and shape of every name.
struct TypedJob {
  /// With `spools`, inputs in chunks are read from flat copies.
  TypedJob(const Job& job, const std::vector<Input>& inputs, const Language& language,
           bool spools = false);

  Graph graph;
  Evaluation evaluation;             // its first arrays are the inputs
  std::vector<const Node*> results;  // by output
};

}  // namespace headrace

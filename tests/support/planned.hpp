#pragma once

#include <string>
#include <vector>

#include "core/expr/evaluate.hpp"
#include "core/plan/planner.hpp"
#include "kernels/catalog.hpp"

namespace headrace {

inline const Catalog& test_catalog() {
  static const Catalog kCatalog = make_catalog();
  return kCatalog;
}

inline Limits gpu_limits(Index budget, std::optional<Index> chunk = {}) {
  return {.device_budget = budget, .chunk = chunk, .streams = 2, .operations_per_second = 4e13};
}

/// For the inputs and the outputs that have as many axes.
struct Chunks {
  Shape input;
  Shape output;
};

inline Layout layout_in(const Shape& chunks, DType dtype, const Shape& shape) {
  Layout layout = Layout::c_order(dtype, shape);
  if (chunks.empty() || chunks.size() != shape.size()) return layout;
  layout.chunks = chunks;
  layout.workspace_bytes = Workspace::room_for(layout.chunk_bytes());
  return layout;
}

/// The plan that writes each expression, over inputs named x, y and z.
struct Planned {
  Planned(const std::vector<std::string>& expressions, const std::vector<Shape>& shapes,
          const Limits& limits, DType dtype = DType::float32, const Chunks& chunks = {}) {
    std::vector<NamedNode> inputs;
    for (const Shape& shape : shapes) {
      const std::size_t number = inputs.size();
      inputs.push_back({std::string(1, static_cast<char>('x' + number)),
                        graph.source(number, layout_in(chunks.input, dtype, shape))});
    }
    std::vector<Definition> definitions;
    definitions.reserve(expressions.size());
    for (const std::string& expression : expressions) {
      definitions.push_back({"r" + std::to_string(definitions.size()), expression});
    }
    const auto arrays =
        evaluate(graph, test_catalog(), inputs, definitions, Precision::exact).arrays;
    for (std::size_t i = inputs.size(); i < arrays.size(); ++i) outputs.push_back(arrays[i].node);
    std::map<std::size_t, Layout> layouts;
    for (const Node* output : outputs) {
      layouts.emplace(layouts.size(), layout_in(chunks.output, output->dtype, output->shape));
    }
    plan = make_plan(outputs, limits, layouts);
  }

  [[nodiscard]] const Sweep& first() const { return plan.passes.front().sweep; }

  Graph graph;
  std::vector<const Node*> outputs;
  Plan plan;
};

}  // namespace headrace

#include "core/graph/streams.hpp"

#include <fmt/core.h>

namespace headrace {
namespace {

/// A job's sources are among its first nodes.
const Node* first_stream(const Graph& graph) {
  std::size_t id = 0;
  while (stream_of(&graph.node(id)) == nullptr) ++id;
  return &graph.node(id);
}

}  // namespace

const Source* stream_of(const Node* node) {
  const auto* source = node->as<Source>();
  return source != nullptr && source->input >= kFirstStream ? source : nullptr;
}

bool reads_stream(const Node* node) {
  std::vector<bool> seen(node->id + 1);
  for (std::vector todo{node}; !todo.empty();) {
    const Node* next = todo.back();
    todo.pop_back();
    if (stream_of(next) != nullptr) return true;
    if (!seen[next->id]) todo.insert(todo.end(), next->inputs.begin(), next->inputs.end());
    seen[next->id] = true;
  }
  return false;
}

const Node* in_whole_rows(Graph& graph, const Node* node, Shape shape) {
  shape.front() = 1;
  const Index row = volume(shape);
  const Index elements = volume(node->shape);
  shape.front() = elements / row;
  if (elements % row == 0) return graph.reshape(node, shape);

  Constant yes;
  yes.bytes[0] = std::byte{1};
  graph.add_caution({first_stream(graph), graph.constant(DType::boolean, yes),
                     fmt::format("the input ended in a partial group, which was dropped: {} of {} "
                                 "elements",
                                 elements % row, row)});
  if (shape.front() > 1) return graph.reshape(node, shape);
  const Node* flat = graph.reshape(node, {elements});
  return graph.reshape(graph.view(flat, identity_map(1), {volume(shape)}), shape);
}

std::vector<std::string> dropped_rows(const Graph& graph) {
  std::vector<std::string> warnings;
  for (const Caution& caution : graph.cautions_for({first_stream(graph)})) {
    warnings.push_back(caution.text);
  }
  return warnings;
}

}  // namespace headrace

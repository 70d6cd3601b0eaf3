#include "core/plan/cuts.hpp"

#include "core/graph/streams.hpp"

namespace headrace {
namespace {

bool is_given(const Node* node) {
  return node->as<Source>() != nullptr || node->as<Literal>() != nullptr;
}

bool is_reshape(const Node* node) {
  return node->as<Restored>() != nullptr && node->shape != node->inputs[0]->shape;
}

/// The inputs of all that the outputs need, and the reshapes among the outputs.
NodeSet consumed_nodes(const std::vector<Root>& outputs) {
  NodeSet consumed;
  std::vector<const Node*> todo;
  todo.reserve(outputs.size());
  for (const auto& [node, destinations] : outputs) todo.push_back(node);
  while (!todo.empty()) {
    const Node* node = todo.back();
    todo.pop_back();
    if (is_reshape(node)) consumed.insert(node);
    for (const Node* input : node->inputs) {
      if (consumed.insert(input).second) todo.push_back(input);
    }
  }
  return consumed;
}

}  // namespace

std::vector<const Node*> cut_candidates(const std::vector<Root>& outputs) {
  NodeSet consumed = consumed_nodes(outputs);
  std::erase_if(consumed, [](const Node* node) {
    return node->as<Application>() == nullptr && !is_reshape(node);
  });
  return {consumed.begin(), consumed.end()};
}

std::vector<const Node*> crops_of(const std::vector<Root>& outputs) {
  NodeSet crops = consumed_nodes(outputs);
  std::erase_if(crops, [](const Node* node) {
    if (node->as<View>() == nullptr) return true;
    const Node* whole = node->inputs[0];
    return whole->as<Application>() == nullptr || volume(node->shape) >= volume(whole->shape) ||
           reads_stream(node);
  });
  return {crops.begin(), crops.end()};
}

NodeSet leaves_of(const Node* root, const NodeSet& cuts) {
  NodeSet leaves;
  std::set<const Node*> seen;
  for (std::vector<const Node*> todo{root}; !todo.empty();) {
    const Node* node = todo.back();
    todo.pop_back();
    if (node->as<Constant>() != nullptr || !seen.insert(node).second) continue;
    const bool is_cut = node->as<Restored>() != nullptr ? !is_reshape(node) || cuts.contains(node)
                                                        : node != root && cuts.contains(node);
    if (is_given(node) || is_cut) {
      leaves.insert(node);
    } else {
      todo.insert(todo.end(), node->inputs.begin(), node->inputs.end());
    }
  }
  return leaves;
}

const Node* producer_of(const Node* leaf) {
  if (is_given(leaf)) return nullptr;
  return leaf->as<Restored>() != nullptr ? leaf->inputs[0] : leaf;
}

}  // namespace headrace

#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "core/array/axis_map.hpp"
#include "core/graph/operator.hpp"
#include "core/graph/program.hpp"

namespace headrace {

/// One of the job's inputs, perhaps reshaped.
struct Source {
  std::size_t input = 0;
  Layout layout;
};

/// An array written out in an expression, in C order.
struct Literal {
  std::vector<std::byte> bytes;
};

/// Its input, stored in a temporary and read back. If that is only to change its shape, the planner
/// may do without the temporary.
struct Restored {};

/// A view of a Source, Literal, Restored or Application. Any other view is pushed down to those.
struct View {
  AxisMap map;
};

struct Application {
  std::shared_ptr<const Operator> op;
};

/// An array that the job reads or computes. The inputs of an elementwise node have its shape.
struct Node {
  using Definition = std::variant<Source, Literal, Restored, View, Application, Constant,
                                  ScalarFunction, Requirement>;

  std::size_t id = 0;  // greater than that of every input
  DType dtype{};
  Shape shape;
  Definition definition;
  std::vector<const Node*> inputs;

  template <class T>
  [[nodiscard]] const T* as() const {
    return std::get_if<T>(&definition);
  }
  [[nodiscard]] bool is_elementwise() const {
    return as<ScalarFunction>() != nullptr || as<Requirement>() != nullptr;
  }
  [[nodiscard]] std::size_t rank() const { return shape.size(); }
};

/// The arrays that an elementwise chain reads, in the order of its arguments.
std::vector<const Node*> chain_leaves(const Node* chain);

/// A chain's axes from the outermost to the innermost, as they lie in the first array that it reads
/// along all of them. Transposed to this order, it reaches an operator with no copy on the device.
AxisOrder memory_order(const Node* chain);

/// A warning that depends on the data, for a job that needs `subject`.
struct Caution {
  const Node* subject = nullptr;
  const Node* flags = nullptr;  // bool; the warning counts those that are true, and names the first
  std::string text;
};

/// Owns a job's nodes. Asking twice for the same thing gives the same node, so common
/// subexpressions are shared. Shapes and sizes past the limits throw; all else is the caller's to
/// check, since only it can word the error.
class Graph {
 public:
  static constexpr std::size_t kMaxNodes = 20'000;
  static constexpr std::size_t kMaxDepth = 2'000;

  [[nodiscard]] const Node& node(std::size_t id) const { return nodes_.at(id); }

  const Node* source(std::size_t input, const Layout& layout);
  const Node* literal(DType dtype, const Shape& shape, std::vector<std::byte> bytes);
  const Node* constant(DType dtype, const Constant& value, const Shape& shape = {});

  const Node* view(const Node* node, AxisMap map, const Shape& shape);
  const Node* broadcast(const Node* node, const Shape& shape);
  /// Axis i of the result is axis order[i] of `node`.
  const Node* transpose(const Node* node, const AxisOrder& order);
  const Node* reshape(const Node* node, const Shape& shape);

  /// The same values, by way of a temporary.
  const Node* spooled(const Node* node) { return restored(node, node->shape); }

  /// The node that this one only reshapes, transposes or flips, or else itself.
  [[nodiscard]] const Node* unshuffled(const Node* node) const;

  /// The arguments have one shape, and the dtypes for which `function` was made.
  const Node* map(const ScalarFunction& function, std::vector<const Node*> arguments);
  /// `value`, but the job fails with `reason`, a string literal, unless `holds` is true everywhere.
  const Node* require(const Node* value, const Node* holds, const char* reason);
  const Node* apply(std::shared_ptr<const Operator> op, std::vector<const Node*> inputs);

  void add_caution(Caution caution);
  /// Those whose subject is needed for `results`.
  [[nodiscard]] std::vector<Caution> cautions_for(std::vector<const Node*> results) const;

 private:
  template <class Leaf>
  const Node* rebuild_chain(const Node* node, const Shape& shape, Leaf leaf);
  const Node* note_shuffle(const Node* shuffled, const Node* original);
  const Node* regroup(const Node* node, const Shape& shape);
  const Node* restored(const Node* node, const Shape& shape);
  const Node* view_leaf(const Node* node, AxisMap map, const Shape& shape);
  const Node* intern(const std::string& identity, Node node);

  std::deque<Node> nodes_;
  std::vector<std::size_t> depths_;
  std::map<std::string, const Node*> interned_;
  std::map<const Node*, const Node*> originals_;
  std::vector<Caution> cautions_;
};

}  // namespace headrace

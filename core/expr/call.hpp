#pragma once

#include <string_view>
#include <vector>

#include "core/expr/catalog.hpp"
#include "core/expr/definition.hpp"

namespace headrace {

/// What a job's expressions are evaluated in. Catalog functions call one another through it.
struct Context {
  Graph& graph;
  const Catalog& catalog;
  Precision precision{};
  Index room = 0;  // on the device, for one step's tiles

  [[nodiscard]] Value invoke(const Function& function, const std::vector<Given>& given) const;
  /// The array that NumPy's function `name` gives for these positional arguments.
  [[nodiscard]] const Node* numpy(std::string_view name, const std::vector<Value>& values) const;
  /// An operator: Python's own between Python's values, and otherwise the catalog's.
  [[nodiscard]] Value operate(std::string_view symbol, const std::vector<Value>& operands) const;
};

/// One call of a catalog function, with an argument for each of its parameters.
class Call : public Context {
 public:
  Call(const Context& context, const Function& function, const std::vector<Given>& given)
      : Context(context), function_(function), arguments_(function.bind(given)) {}

  [[nodiscard]] const std::string& name() const { return function_.name; }
  [[nodiscard]] bool has(std::string_view parameter) const;
  const Argument& operator[](std::string_view parameter) const;
  /// The argument as np.asarray converts it.
  [[nodiscard]] const Node* array(std::string_view parameter) const;

 private:
  const Function& function_;
  std::vector<Argument> arguments_;
};

}  // namespace headrace

#include "kernels/sort/subscript.hpp"

#include <algorithm>

#include "core/expr/refusal.hpp"
#include "kernels/shape/index.hpp"
#include "kernels/sort/take.hpp"

namespace headrace {
namespace {

bool is_array(const Value& item) {
  return (item.is<Sequence>() || item.is<Deferred>() || item.node() != nullptr) &&
         !item.known_integer();
}

const Node* integers_of(Graph& graph, const Value& item) {
  const Node* indices = index_array(graph, item);
  if (indices->dtype == DType::boolean) {
    refuse(
        "a mask cannot be an index, since the shape of the result would depend on the data; "
        "where(mask, x, fill) keeps the shape");
  }
  if (!is_integer(indices->dtype)) refuse_index(indices);
  return indices;
}

/// Whether anything stands between the arrays and integers of an index.
bool are_separated(const std::vector<Value>& items) {
  const auto picks = [](const Value& item) { return is_array(item) || item.known_integer(); };
  const auto first = std::ranges::find_if(items, picks);
  return std::any_of(std::find_if_not(first, items.end(), picks), items.end(), picks);
}

}  // namespace

const Node* subscripted(const Context& context, const Node* array, const Value& index) {
  std::vector<Value> items = spelled_out(index, array);
  std::vector<AxisIndex> arrays;
  Axis axis = 0;
  Axis axis_of_view = 0;
  for (Value& item : items) {
    if (is_array(item)) {
      arrays.push_back({axis_of_view, integers_of(context.graph, item), axis});
      item = Slice{};
    }
    if (!item.is<None>()) ++axis;
    if (!item.known_integer()) ++axis_of_view;
  }
  const Node* view = indexed(context.graph, array, Sequence(std::move(items)));
  if (arrays.empty()) return view;
  return take(context, view, arrays, are_separated(index_items(index)) ? 0 : arrays.front().axis);
}

}  // namespace headrace

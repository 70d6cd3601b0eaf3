#include "kernels/shape/index.hpp"

#include <algorithm>

#include "core/expr/refusal.hpp"
#include "kernels/sort/take.hpp"

namespace headrace {
namespace {

std::vector<Value> items_of(const Value& index) {
  const auto* tuple = index.as<Sequence>();
  return tuple != nullptr && !tuple->is_list() ? tuple->items() : std::vector<Value>{index};
}

/// One item for each axis of the array, and a None for each new one.
std::vector<Value> spelled_out(const Value& index, const Node* array) {
  std::vector<Value> items = items_of(index);
  const auto ellipses = std::ranges::count_if(items, &Value::is<Ellipsis>);
  if (ellipses > 1) refuse("an index can have only one ellipsis");
  const Index used = std::ssize(items) - ellipses - std::ranges::count_if(items, &Value::is<None>);
  const Index unused = std::ssize(array->shape) - used;
  if (unused < 0) {
    refuse("{} indices are too many for an array of shape {}", used, to_string(array->shape));
  }
  auto at = std::ranges::find_if(items, &Value::is<Ellipsis>);
  if (at != items.end()) at = items.erase(at);
  items.insert(at, static_cast<std::size_t>(unused), Slice{});
  return items;
}

[[noreturn]] void refuse_index(const Value& item) {
  refuse("an index must be an integer, an array of integers, a slice, None or ..., not {}",
         item.describe());
}

Index position(const Value& item, Axis axis, Index extent) {
  const auto given = item.known_integer();
  if (!given) refuse_index(item);
  if (*given < -extent || *given >= extent) {
    refuse("index {} is out of bounds for axis {} of size {}", *given, axis, extent);
  }
  return static_cast<Index>(*given < 0 ? *given + extent : *given);
}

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

const Node* indexed(Graph& graph, const Node* array, const Value& index) {
  AxisMap map;
  Shape shape;
  for (const Value& item : spelled_out(index, array)) {
    const Axis axis = map.size();
    if (item.is<None>()) {
      shape.push_back(1);
    } else if (const auto* slice = item.as<Slice>()) {
      const auto [start, count, step] = slice->within(array->shape[axis]);
      map.push_back({shape.size(), start, step});
      shape.push_back(count);
    } else {
      map.push_back({.offset = position(item, axis, array->shape[axis])});
    }
  }
  return graph.view(array, map, shape);
}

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
  return take(context, view, arrays, are_separated(items_of(index)) ? 0 : arrays.front().axis);
}

}  // namespace headrace

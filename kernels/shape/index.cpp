#include "kernels/shape/index.hpp"

#include <algorithm>

#include "core/expr/refusal.hpp"

namespace headrace {
namespace {

Index position(const Value& item, Axis axis, Index extent) {
  const auto given = item.known_integer();
  if (!given) refuse_index(item);
  if (*given < -extent || *given >= extent) {
    refuse("index {} is out of bounds for axis {} of size {}", *given, axis, extent);
  }
  return static_cast<Index>(*given < 0 ? *given + extent : *given);
}

}  // namespace

std::vector<Value> index_items(const Value& index) {
  const auto* tuple = index.as<Sequence>();
  return tuple != nullptr && !tuple->is_list() ? tuple->items() : std::vector<Value>{index};
}

std::vector<Value> spelled_out(const Value& index, const Node* array) {
  std::vector<Value> items = index_items(index);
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

void refuse_index(const Value& item) {
  refuse("an index must be an integer, an array of integers, a slice, None or ..., not {}",
         item.describe());
}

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

}  // namespace headrace

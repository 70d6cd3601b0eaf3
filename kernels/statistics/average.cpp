#include <algorithm>

#include "core/expr/call.hpp"
#include "core/expr/promotion.hpp"
#include "core/expr/refusal.hpp"
#include "kernels/scalar/convert.hpp"
#include "kernels/statistics/functions.hpp"

namespace headrace {
namespace {

/// With the array's rank.
const Node* weights_for(const Call& call, const Node* array) {
  const Node* weights = call.array("weights");
  if (weights->shape == array->shape) return weights;
  if (call["axis"].is<None>()) {
    refuse("average() needs an axis, since the weights have shape {} and the array {}",
           to_string(weights->shape), to_string(array->shape));
  }
  AxisMap map;
  Shape along;
  Shape shape(array->rank(), 1);
  for (const Axis axis : call["axis"].axes(array->rank())) {
    map.push_back({axis});
    along.push_back(shape[axis] = array->shape[axis]);
  }
  if (weights->shape != along) {
    refuse("weights of shape {} must have the array's shape {}, or {} as along the axis",
           to_string(weights->shape), to_string(array->shape), to_string(along));
  }
  return call.graph.view(weights, map, shape);
}

Value average(const Call& call) {
  Graph& graph = call.graph;
  const Node* array = call.array("a");
  const auto fold = [&](std::string_view name, const Node* x) {
    return call.numpy(name, {x, call["axis"].value(), None{}, None{}, call["keepdims"].value()});
  };
  const Node* mean = nullptr;
  const Node* total = nullptr;
  if (call["weights"].is<None>()) {
    mean = fold("mean", array);
    Index count = 1;
    for (const Axis axis : call["axis"].axes(array->rank())) count *= array->shape[axis];
    total = to_array(graph, count, mean->dtype);
  } else {
    const Node* weights = weights_for(call, array);
    const DType dtype =
        promote(is_inexact(array->dtype) ? array->dtype : DType::float64, weights->dtype);
    weights = cast(graph, weights, dtype);
    total = fold("sum", weights);
    total = graph.require(total, call.numpy("not_equal", {total, 0}),
                          "the weights of an average sum to zero");
    mean = call.numpy("divide", {fold("sum", call.numpy("multiply", {array, weights})), total});
  }
  if (!call["returned"].flag()) return mean;
  return Sequence({mean, graph.broadcast(total, mean->shape)});
}

}  // namespace

void add_averages(Catalog& catalog) {
  catalog.define("numpy.average", "a, axis=None, weights=None, returned=False, *, keepdims=False",
                 average);
}

}  // namespace headrace

#include "kernels/sort/take.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "core/expr/promotion.hpp"
#include "core/expr/refusal.hpp"
#include "kernels/scalar/convert.hpp"
#include "kernels/shape/concatenate.hpp"
#include "kernels/shape/known.hpp"
#include "kernels/sort/gather.hpp"

namespace headrace {
namespace {

void check_known_bounds(const AxisIndex& index, Index extent) {
  constexpr double kFirstRounded = 0x1p53;
  for (const double given : known_values(index.indices).value_or(std::vector<double>{})) {
    if (given >= -static_cast<double>(extent) && given < static_cast<double>(extent)) continue;
    refuse("index {}{:.16g} is out of bounds for axis {} of size {}",
           std::abs(given) < kFirstRounded ? "" : "about ", given, index.named, extent);
  }
}

/// The indices from 0 up. They stay in bounds even where the job is about to fail.
const Node* places_of(const Context& context, const AxisIndex& index, Index extent,
                      Overrun overrun) {
  const DType dtype = index.indices->dtype;
  if (extent == 0) refuse("cannot take elements from axis {}, which is empty", index.named);
  const Node* given = cast(context.graph, index.indices, DType::int64);
  if (kind_of(dtype) == Kind::unsigned_integer && highest_of(dtype) < extent) return given;
  if (overrun == Overrun::wrap) return context.numpy("remainder", {given, extent});
  if (overrun == Overrun::clip) return context.numpy("clip", {given, 0, extent - 1});

  check_known_bounds(index, extent);
  const Node* place = context.numpy(
      "where", {context.numpy("less", {given, 0}), context.numpy("add", {given, extent}), given});
  const Node* safe = context.numpy("clip", {place, 0, extent - 1});
  return context.graph.require(safe, context.numpy("equal", {safe, place}),
                               "an index in an array of indices is out of bounds");
}

/// Whether to read a few places one by one, as in frames[[0, 500]], rather than the whole axis.
bool are_far_apart(const Node* array, Axis axis, Index count) {
  constexpr Index kMostSlices = 64;
  constexpr Index kBytesWorthSkipping = 16 * kKiB;
  const AxisOrder order = memory_order(array);
  Index bytes = size_of(array->dtype);
  for (auto inner = std::ranges::find(order, axis); inner != order.end(); ++inner) {
    bytes *= array->shape[*inner];
  }
  return count <= std::min({kMostSlices, array->shape[axis] / 2, bytes / kBytesWorthSkipping});
}

/// Cuts an axis down to what known places need of it, and returns where they then are.
const Node* narrow_to_known(Graph& graph, const Node*& array, Axis axis, const Node* places) {
  const auto known = known_values(places);
  if (!known) return places;
  std::vector<Index> wanted(known->begin(), known->end());
  std::vector<Index> kept = wanted;
  std::ranges::sort(kept);
  kept.erase(std::ranges::unique(kept).begin(), kept.end());

  if (are_far_apart(array, axis, std::ssize(kept))) {
    std::vector<const Node*> slices;
    slices.reserve(kept.size());
    for (const Index place : kept) slices.push_back(slice_along(graph, array, axis, place, 1));
    array = concatenated(graph, slices, axis);
    for (Index& place : wanted) place = std::ranges::lower_bound(kept, place) - kept.begin();
  } else {
    array = slice_along(graph, array, axis, kept.front(), kept.back() - kept.front() + 1);
    for (Index& place : wanted) place -= kept.front();
  }
  const auto bytes = std::as_bytes(std::span(wanted));
  return graph.literal(DType::int64, places->shape, {bytes.begin(), bytes.end()});
}

Shape common_shape_of(const std::vector<AxisIndex>& indices) {
  Shape common;
  for (const AxisIndex& index : indices) common = broadcast_shapes(common, index.indices->shape);
  return common;
}

}  // namespace

const Node* index_array(Graph& graph, const Value& value) {
  const Node* array = to_array(graph, value);
  const bool is_empty_list = value.is<Sequence>() && volume(array->shape) == 0;
  return is_empty_list ? cast(graph, array, DType::int64) : array;
}

const Node* take(const Context& context, const Node* array, const std::vector<AxisIndex>& indices,
                 Axis position, Overrun overrun) {
  Graph& graph = context.graph;
  const Shape common = common_shape_of(indices);
  AxisOrder order;
  GatherAxes axes;
  Shape shape;
  for (Axis axis = 0; axis < array->rank(); ++axis) {
    if (axis == indices.front().axis) {
      for (const AxisIndex& index : indices) order.push_back(index.axis);
      axes.resize(order.size());
    } else if (std::ranges::count(indices, axis, &AxisIndex::axis) == 0) {
      order.push_back(axis);
      axes.emplace_back(shape.size() + (shape.size() < position ? 0 : common.size()));
      shape.push_back(array->shape[axis]);
    }
  }
  Shape places_shape(shape.size(), 1);
  places_shape.insert(places_shape.begin() + position, common.begin(), common.end());
  shape.insert(shape.begin() + position, common.begin(), common.end());
  if (volume(common) == 0) return graph.constant(array->dtype, {}, shape);

  const Node* places = nullptr;
  for (const AxisIndex& index : indices) {
    const Node* along = places_of(context, index, array->shape[index.axis], overrun);
    along = narrow_to_known(graph, array, index.axis, along);
    if (places != nullptr) {
      const Node* outer = context.numpy("multiply", {places, array->shape[index.axis]});
      along = context.numpy("add", {outer, along});
    }
    places = along;
  }
  return gather(graph, graph.transpose(array, order), axes, graph.reshape(places, places_shape));
}

const Node* take_along(const Context& context, const Node* array, const AxisIndex& index) {
  Shape others = array->shape;
  others[index.axis] = 1;
  const Shape shape = broadcast_shapes(others, index.indices->shape);
  if (volume(shape) == 0) return context.graph.constant(array->dtype, {}, shape);
  return gather_along(context.graph, array, index.axis,
                      places_of(context, index, array->shape[index.axis], Overrun::raise));
}

}  // namespace headrace

// Functions that put parts of arrays side by side.

#include <algorithm>
#include <utility>

#include "core/expr/call.hpp"
#include "core/expr/interpreter.hpp"
#include "core/expr/promotion.hpp"
#include "core/expr/refusal.hpp"
#include "kernels/scalar/convert.hpp"
#include "kernels/shape/concatenate.hpp"
#include "kernels/shape/functions.hpp"

namespace headrace {
namespace {

using Arrays = std::vector<const Node*>;

/// The items of the argument, in their common dtype.
Arrays arrays_of(const Call& call, std::string_view parameter) {
  Arrays arrays;
  for (const Value& item : unpack(call, call[parameter])) {
    arrays.push_back(to_array(call.graph, item));
  }
  if (arrays.empty()) refuse("{}() needs at least one array", call.name());
  DType common = arrays.front()->dtype;
  for (const Node* array : arrays) common = promote(common, array->dtype);
  const DType dtype = call["dtype"].dtype_or(common);
  for (const Node*& array : arrays) {
    if (kind_of(array->dtype) > kind_of(dtype)) {
      refuse("{}() cannot cast {} to {}", call.name(), name_of(array->dtype), name_of(dtype));
    }
    array = cast(call.graph, array, dtype);
  }
  return arrays;
}

const Node* joined(const Call& call, const Arrays& arrays, const Argument& given_axis) {
  const Node* first = arrays.front();
  if (first->rank() == 0) refuse("scalars cannot be concatenated; stack() takes them");
  const Axis axis = given_axis.axis(first->rank());
  for (const Node* array : arrays) {
    Shape shape = array->shape;
    if (array->rank() == first->rank()) shape[axis] = first->shape[axis];
    if (shape == first->shape) continue;
    refuse("shapes {} and {} cannot be joined along axis {}", to_string(first->shape),
           to_string(array->shape), axis);
  }
  return concatenated(call.graph, arrays, axis);
}

Value concatenate(const Call& call) {
  Arrays arrays = arrays_of(call, "arrays");
  if (!call["axis"].is<None>()) return joined(call, arrays, call["axis"]);
  for (const Node*& array : arrays) array = call.numpy("ravel", {array});
  return concatenated(call.graph, arrays, 0);
}

Value stack(const Call& call) {
  Arrays arrays = arrays_of(call, "arrays");
  const Shape shape = arrays.front()->shape;
  for (const Node*& array : arrays) {
    if (array->shape != shape) {
      refuse("shapes {} and {} cannot be stacked", to_string(shape), to_string(array->shape));
    }
    array = call.numpy("expand_dims", {array, call["axis"].integer()});
  }
  return joined(call, arrays, call["axis"]);
}

/// With leading axes of extent 1 added, up to `rank`.
const Node* at_least(Graph& graph, const Node* a, std::size_t rank) {
  Shape shape = a->shape;
  shape.insert(shape.begin(), std::max(rank, a->rank()) - a->rank(), 1);
  return graph.reshape(a, shape);
}

Value stack_along(bool vertically, const Call& call) {
  Arrays arrays = arrays_of(call, "tup");
  for (const Node*& array : arrays) array = at_least(call.graph, array, vertically ? 2 : 1);
  return joined(call, arrays, {"axis", vertically || arrays.front()->rank() == 1 ? 0 : 1});
}

const Node* rolled(Graph& graph, const Node* a, Axis axis, Index shift) {
  const Index extent = a->shape[axis];
  if (extent == 0) return a;
  const Index tail = ((shift % extent) + extent) % extent;
  return concatenated(graph,
                      {slice_along(graph, a, axis, extent - tail, tail),
                       slice_along(graph, a, axis, 0, extent - tail)},
                      axis);
}

Value roll(const Call& call) {
  const Node* original = call.array("a");
  const bool is_flat = call["axis"].is<None>();
  const Node* a = is_flat ? call.numpy("ravel", {original}) : original;
  const std::vector<Argument> axes = (is_flat ? Argument("axis", 0) : call["axis"]).items();
  const std::vector<Index> shifts = call["shift"].integers();
  const Index count = broadcast_shapes({std::ssize(axes)}, {std::ssize(shifts)})[0];
  std::vector<Index> totals(a->rank(), 0);
  for (Index i = 0; i < count; ++i) {
    const Axis axis = axes[i % axes.size()].axis(a->rank());
    const Index extent = std::max<Index>(a->shape[axis], 1);
    totals[axis] = (totals[axis] + (shifts[i % shifts.size()] % extent)) % extent;
  }
  for (Axis axis = 0; axis < totals.size(); ++axis) a = rolled(call.graph, a, axis, totals[axis]);
  return call.graph.reshape(a, original->shape);
}

/// Each index of `axis` several times in a row, or else the whole axis several times over.
const Node* repeated(Graph& graph, const Node* a, Axis axis, const Argument& given, bool each) {
  const Index times = given.integer();
  if (times < 0) given.must_be("0 or more");
  if (times == 1) return a;
  Shape shape = a->shape;
  Index& extent = shape[axis];
  if (a->rank() == kMaxRank) {
    // The copies take one more axis, for which merging the others makes room.
    const auto at = shape.begin() + static_cast<Index>(std::exchange(axis, 1));
    a = graph.reshape(a, {volume({shape.begin(), at}), *at, volume({at + 1, shape.end()})});
  }
  AxisMap map = identity_map(a->rank());
  const Axis added = axis + (each ? 1 : 0);
  for (Axis later = added; later < map.size(); ++later) map[later].axis = later + 1;
  Shape spread = a->shape;
  spread.insert(spread.begin() + static_cast<Index>(added), times);
  const Node* copies = graph.view(a, map, spread);
  extent *= times;
  return graph.reshape(copies, shape);
}

Value repeat(const Call& call) {
  const Node* a = call.array("a");
  if (call["axis"].is<None>() || a->rank() == 0) a = call.numpy("ravel", {a});
  const Axis axis = call["axis"].is<None>() ? 0 : call["axis"].axis(a->rank());
  return repeated(call.graph, a, axis, call["repeats"], true);
}

Value tile(const Call& call) {
  const std::vector<Argument> times = call["reps"].items();
  const Node* a = at_least(call.graph, call.array("A"), times.size());
  Axis axis = a->rank() - times.size();
  for (const Argument& count : times) a = repeated(call.graph, a, axis++, count, false);
  return a;
}

Value diff(const Call& call) {
  const Node* a = call.array("a");
  const Index order = call["n"].integer();
  if (order < 0) call["n"].must_be("0 or more");
  if (order == 0) return a;
  if (a->rank() == 0) refuse("diff() needs an array of at least one dimension");
  const Axis axis = call["axis"].axis(a->rank());
  Shape edge = a->shape;
  edge[axis] = 1;
  std::vector<Value> parts;
  for (const char* name : {"prepend", "a", "append"}) {
    if (call[name].is<None>()) continue;
    const Node* part = call.array(name);
    parts.emplace_back(part->rank() == 0 ? call.graph.broadcast(part, edge) : part);
  }
  a = call.numpy("concatenate", {Sequence(std::move(parts)), call["axis"].value()});
  if (order >= a->shape[axis] || volume(a->shape) == 0) {
    return slice_along(call.graph, a, axis, 0, std::max<Index>(a->shape[axis] - order, 0));
  }
  for (Index i = 0; i < order; ++i) {
    const Index count = a->shape[axis] - 1;
    a = call.numpy(
        a->dtype == DType::boolean ? "not_equal" : "subtract",
        {slice_along(call.graph, a, axis, 1, count), slice_along(call.graph, a, axis, 0, count)});
  }
  return a;
}

}  // namespace

void add_joining(Catalog& catalog) {
  catalog.begin_section(
      "Joining and padding",
      "Each tile reads only the parts that it touches, so these take no pass of their own "
      "unless they are nested deeply. One call joins at most 256 parts. `repeat` and `tile` are "
      "reshapes of a "
      "broadcast.");
  constexpr std::string_view kJoin =
      "arrays, axis=0, !out=None, *, dtype=None, !casting='same_kind'";
  constexpr std::string_view kAlong = "tup, *, dtype=None, !casting='same_kind'";
  catalog.define("numpy.concatenate", kJoin, concatenate);
  catalog.alias("numpy.concat", "numpy.concatenate");
  catalog.define("numpy.stack", kJoin, stack);
  catalog.define("numpy.hstack", kAlong, std::bind_front(stack_along, false));
  catalog.define("numpy.vstack", kAlong, std::bind_front(stack_along, true));
  catalog.define("numpy.roll", "a, shift, axis=None", roll);
  catalog.define("numpy.repeat", "a, repeats, axis=None", repeat, "`repeats` is one integer.");
  catalog.alias("ndarray.repeat", "numpy.repeat");
  catalog.define("numpy.tile", "A, reps", tile);
  catalog.define("numpy.diff", "a, n=1, axis=-1, prepend=None, append=None", diff);
  add_pad(catalog);
}

}  // namespace headrace

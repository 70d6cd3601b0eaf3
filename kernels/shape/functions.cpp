#include "kernels/shape/functions.hpp"

#include <algorithm>

#include "core/expr/call.hpp"
#include "core/expr/promotion.hpp"
#include "core/expr/refusal.hpp"
#include "core/graph/streams.hpp"
#include "kernels/shape/index.hpp"

namespace headrace {
namespace {

const Node* reversed_axes(Graph& graph, const Node* a) {
  AxisOrder order = c_order(a->rank());
  std::ranges::reverse(order);
  return graph.transpose(a, order);
}

const Node* swapped_axes(Graph& graph, const Node* a, Axis first, Axis second) {
  AxisOrder order = c_order(a->rank());
  std::swap(order[first], order[second]);
  return graph.transpose(a, order);
}

Value transpose(const Call& call) {
  const Node* a = call.array("a");
  if (call["axes"].is<None>() || call["axes"].items().empty()) return reversed_axes(call.graph, a);
  const AxisOrder order = call["axes"].axes(a->rank());
  if (order.size() != a->rank()) refuse("axes must name all {} axes of the array", a->rank());
  return call.graph.transpose(a, order);
}

Value matrix_transpose(const Call& call) {
  const Node* a = call.array("a");
  if (a->rank() < 2) {
    refuse("a matrix transpose needs 2 dimensions, not shape {}", to_string(a->shape));
  }
  return swapped_axes(call.graph, a, a->rank() - 2, a->rank() - 1);
}

Value swapaxes(const Call& call) {
  const Node* a = call.array("a");
  return swapped_axes(call.graph, a, call["axis1"].axis(a->rank()), call["axis2"].axis(a->rank()));
}

Value moveaxis(const Call& call) {
  const Node* a = call.array("a");
  const std::vector<Axis> from = call["source"].axes(a->rank());
  const std::vector<Axis> to = call["destination"].axes(a->rank());
  if (from.size() != to.size()) refuse("source and destination must name as many axes");
  AxisOrder order = c_order(a->rank());
  std::erase_if(order, [&](Axis axis) { return std::ranges::count(from, axis) != 0; });
  for (Axis place = 0; place < a->rank(); ++place) {
    const auto moved = std::ranges::find(to, place);
    if (moved == to.end()) continue;
    order.insert(order.begin() + static_cast<Index>(place), from.begin()[moved - to.begin()]);
  }
  return call.graph.transpose(a, order);
}

const Node* reshaped_in_order(const Call& call, const Node* a, Shape shape) {
  const std::string& order = call["order"].text();
  if (order == "C") return call.graph.reshape(a, shape);
  if (order != "F") call["order"].must_be("'C' or 'F'");
  std::ranges::reverse(shape);
  return reversed_axes(call.graph, call.graph.reshape(reversed_axes(call.graph, a), shape));
}

Value reshape(const Call& call) {
  const Node* a = call.array("a");
  const Shape asked = call["shape"].integers();
  if (std::ranges::count(asked, -1) > 1) refuse("only one extent of a shape can be -1");
  Shape shape = asked;
  const auto unknown = std::ranges::find(shape, -1);
  if (unknown != shape.end()) *unknown = 1;
  check_shape(shape);
  const bool is_ambiguous = unknown != shape.end() && volume(shape) == 0;
  const bool counts_rows = unknown != shape.end() && unknown == shape.begin() && !is_ambiguous;
  if (counts_rows && call["order"].text() == "C" && reads_stream(a)) {
    return in_whole_rows(call.graph, a, shape);
  }
  if (unknown != shape.end() && !is_ambiguous) *unknown = volume(a->shape) / volume(shape);
  if (is_ambiguous || volume(shape) != volume(a->shape)) {
    refuse("cannot reshape an array of shape {} to {}", to_string(a->shape), to_string(asked));
  }
  return reshaped_in_order(call, a, shape);
}

Value ravel(const Call& call) {
  const Node* a = call.array("a");
  return reshaped_in_order(call, a, {volume(a->shape)});
}

Value broadcast_to(const Call& call) {
  const Node* a = call.array("array");
  const Shape shape = call["shape"].integers();
  check_shape(shape);
  if (broadcast_shapes(a->shape, shape) != shape) {
    refuse("shape {} does not broadcast to {}", to_string(a->shape), to_string(shape));
  }
  return call.graph.broadcast(a, shape);
}

/// a[index], where the index has `item` at `axes` and takes the whole of every other axis.
const Node* indexed_at(Graph& graph, const Node* a, std::size_t length,
                       const std::vector<Axis>& axes, const Value& item) {
  std::vector<Value> index(length, Slice{});
  for (const Axis axis : axes) index[axis] = item;
  return indexed(graph, a, Sequence(std::move(index)));
}

Value expand_dims(const Call& call) {
  const Node* a = call.array("a");
  const std::size_t rank = a->rank() + call["axis"].integers().size();
  return indexed_at(call.graph, a, rank, call["axis"].axes(rank), None{});
}

Value squeeze(const Call& call) {
  const Node* a = call.array("a");
  std::vector<Axis> axes = call["axis"].axes(a->rank());
  const auto kept = std::erase_if(axes, [&](Axis axis) { return a->shape[axis] != 1; });
  if (kept != 0 && !call["axis"].is<None>()) {
    refuse("only axes of size 1 can be squeezed out of shape {}", to_string(a->shape));
  }
  return indexed_at(call.graph, a, a->rank(), axes, 0);
}

Value flip(const Call& call) {
  const Node* a = call.array("m");
  return indexed_at(call.graph, a, a->rank(), call["axis"].axes(a->rank()), Slice{.step = -1});
}

Value flip_axis(Axis axis, const Call& call) {
  return call.numpy("flip", {call.array("m"), static_cast<Index>(axis)});
}

Value outer(const Call& call) {
  const Node* a = call.array("a");
  return call.numpy("multiply", {call.graph.reshape(a, {volume(a->shape), 1}),
                                 call.numpy("ravel", {call.array("b")})});
}

Value length(const Call& call) {
  if (const auto* sequence = call["a"].as<Sequence>()) return std::ssize(sequence->items());
  const Node* a = call.array("a");
  if (a->rank() == 0) refuse("{} has no length", call["a"].describe());
  return a->shape[0];
}

void define_measure(Catalog& catalog, const std::string& name, Value (*measure)(const Shape&)) {
  const auto body = [measure](const Call& call) { return measure(call.array("a")->shape); };
  catalog.define("numpy." + name, "a", body);
  catalog.define_attribute("ndarray." + name, body);
}

}  // namespace

void add_shape_functions(Catalog& catalog) {
  catalog.begin_section("Axes and shapes");

  catalog.define_constant("numpy.newaxis", None{});

  catalog.define("numpy.transpose", "a, axes=None", transpose);
  catalog.alias("numpy.permute_dims", "numpy.transpose");
  catalog.define("ndarray.transpose", "a, *axes", transpose);
  catalog.define_attribute(
      "ndarray.T", [](const Call& call) { return reversed_axes(call.graph, call.array("a")); });
  catalog.define("numpy.matrix_transpose", "a", matrix_transpose);
  catalog.define_attribute("ndarray.mT", matrix_transpose);
  catalog.define("numpy.swapaxes", "a, axis1, axis2", swapaxes);
  catalog.alias("ndarray.swapaxes", "numpy.swapaxes");
  catalog.define("numpy.moveaxis", "a, source, destination", moveaxis);
  catalog.define("numpy.flip", "m, axis=None", flip);
  catalog.define("numpy.flipud", "m", std::bind_front(flip_axis, 0));
  catalog.define("numpy.fliplr", "m", std::bind_front(flip_axis, 1));

  catalog.define("numpy.reshape", "a, shape, order='C', *, !copy=None", reshape);
  catalog.define("ndarray.reshape", "a, *shape, order='C', !copy=None", reshape);
  catalog.define("numpy.ravel", "a, order='C'", ravel);
  catalog.alias("ndarray.ravel", "numpy.ravel");
  catalog.alias("ndarray.flatten", "numpy.ravel");
  catalog.define("numpy.broadcast_to", "array, shape", broadcast_to);
  catalog.define("numpy.outer", "a, b, !out=None", outer);
  catalog.define("numpy.expand_dims", "a, axis", expand_dims);
  catalog.define("numpy.squeeze", "a, axis=None", squeeze);
  catalog.alias("ndarray.squeeze", "numpy.squeeze");

  define_measure(catalog, "shape", [](const Shape& shape) { return Value(Sequence::of(shape)); });
  define_measure(catalog, "ndim", [](const Shape& shape) { return Value(std::ssize(shape)); });
  define_measure(catalog, "size", [](const Shape& shape) { return Value(volume(shape)); });
  catalog.define("builtins.len", "a", length);
  add_view(catalog);
  add_joining(catalog);
  add_creation(catalog);
}

}  // namespace headrace

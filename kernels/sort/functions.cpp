#include "kernels/sort/functions.hpp"

#include "core/expr/refusal.hpp"
#include "kernels/sort/sort.hpp"
#include "kernels/sort/subscript.hpp"
#include "kernels/sort/take.hpp"

namespace headrace {
namespace {

const Node* flattened(Graph& graph, const Node* array) {
  return graph.reshape(array, {volume(array->shape)});
}

bool asks_for_stability(const Call& call) {
  if (call["kind"].is<None>()) return !call["stable"].is<None>() && call["stable"].flag();
  if (!call["stable"].is<None>()) refuse("give kind or stable, not both");
  const std::string& kind = call["kind"].text();
  if (kind == "stable" || kind == "mergesort") return true;
  if (kind != "quicksort" && kind != "heapsort") {
    call["kind"].must_be("'quicksort', 'mergesort', 'heapsort' or 'stable'");
  }
  return false;
}

const Node* sorted(const Call& call, const Node* array, Sorted wanted) {
  Graph& graph = call.graph;
  if (call["axis"].is<None>()) {
    if (wanted == Sorted::values) {
      array = graph.unshuffled(array);
      array = graph.transpose(array, memory_order(array));
    }
    if (array->rank() == 0) array = flattened(graph, array);
    return sort_lines(call, array, {0, array->rank()}, wanted);
  }
  const Lines lines = lines_along(graph, array, {call["axis"].axis(array->rank())});
  return graph.transpose(sort_lines(call, lines.array, lines.axes, wanted),
                         ascending_order(lines.order));
}

Value sort(const Call& call) {
  return sorted(call, call.array("a"),
                asks_for_stability(call) ? Sorted::stable_values : Sorted::values);
}

Value argsort(const Call& call) {
  asks_for_stability(call);  // it always is, but the arguments must be right
  const Node* array = call.array("a");
  return sorted(call, array->rank() == 0 ? flattened(call.graph, array) : array, Sorted::positions);
}

Value sort_in_place(const Call& /*call*/) {
  refuse("x.sort() changes x and gives None; write sort(x)");
}

Overrun overrun_of(const Argument& mode) {
  if (mode.text() == "wrap") return Overrun::wrap;
  if (mode.text() == "clip") return Overrun::clip;
  if (mode.text() != "raise") mode.must_be("'raise', 'wrap' or 'clip'");
  return Overrun::raise;
}

Value take_from_axis(const Call& call) {
  const Node* array = call.array("a");
  const bool is_flat = call["axis"].is<None>();
  if (is_flat || array->rank() == 0) array = flattened(call.graph, array);
  const Axis axis = is_flat ? 0 : call["axis"].axis(array->rank());
  const Node* indices = index_array(call.graph, call["indices"]);
  if (is_inexact(indices->dtype)) call["indices"].must_be("integers");
  return take(call, array, {{axis, indices, axis}}, axis, overrun_of(call["mode"]));
}

Value take_along_axis(const Call& call) {
  const bool is_flat = call["axis"].is<None>();
  const Node* array = is_flat ? flattened(call.graph, call.array("arr")) : call.array("arr");
  const Axis axis = is_flat ? 0 : call["axis"].axis(array->rank());
  const Node* indices = call.array("indices");
  if (!is_integer(indices->dtype)) call["indices"].must_be("integers");
  if (indices->rank() != array->rank()) {
    refuse("indices of shape {} must have as many dimensions as the array of shape {}",
           to_string(indices->shape), to_string(array->shape));
  }
  return take_along(call, array, {axis, indices, axis});
}

}  // namespace

void add_sorting(Catalog& catalog) {
  constexpr std::string_view kSort = "a, axis=-1, kind=None, !order=None, *, stable=None";
  catalog.begin_section(
      "Sorting and taking",
      "The axis that is sorted or indexed must fit on the device, with at most 2³⁰ elements. The "
      "other axes may be of any size.\n\n"
      "Arrays and lists of integers also work as indices, by NumPy's rules: `x - "
      "climatology[month]`, `x[:, [3, 0, 2]]`, `lut[image]`, `x[rows, columns]`. An index that is "
      "out of bounds is refused if it is written in the job, and otherwise fails the job. A list "
      "reads only the stretch of the axis that it spans, and a short one only the slices that it "
      "names. A mask is refused, since the shape of its result would depend on the data.");
  catalog.define("operator.[]", "a, index", [](const Call& call) {
    return subscripted(call, call.array("a"), call["index"]);
  });
  catalog.define("numpy.sort", kSort, sort,
                 "Unless it is asked to be stable, it puts `-0.0` before `0.0`.");
  catalog.define("ndarray.sort", kSort, sort_in_place, "Refused, since it works in place.");
  catalog.define("numpy.argsort", kSort, argsort, "Always stable.");
  catalog.alias("ndarray.argsort", "numpy.argsort");
  catalog.define("numpy.take", "a, indices, axis=None, !out=None, mode='raise'", take_from_axis);
  catalog.alias("ndarray.take", "numpy.take");
  catalog.define("numpy.take_along_axis", "arr, indices, axis=-1", take_along_axis);
}

}  // namespace headrace

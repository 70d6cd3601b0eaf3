#include <algorithm>
#include <array>

#include "core/expr/call.hpp"
#include "core/expr/promotion.hpp"
#include "core/expr/refusal.hpp"
#include "kernels/scalar/convert.hpp"
#include "kernels/shape/concatenate.hpp"
#include "kernels/shape/iota.hpp"
#include "kernels/shape/known.hpp"
#include "kernels/statistics/functions.hpp"
#include "kernels/statistics/tally.hpp"

namespace headrace {
namespace {

constexpr Index kMostBins = Index{1} << 28;

using Ends = std::array<Value, 2>;

/// Graph::require, but `holds` broadcasts, and what needs no data is refused before any work.
const Node* checked(Graph& graph, const Node* value, const Node* holds, const char* reason) {
  if (const auto known = known_values(holds)) {
    if (std::ranges::count(*known, 0) > 0) refuse("{}", reason);
    return value;
  }
  return graph.require(value, graph.broadcast(holds, value->shape), reason);
}

Ends ends_of(const Call& call, const Node* array) {
  const Argument& range = call["range"];
  if (range.is<None>()) {
    if (volume(array->shape) == 0) return {0, 1};
    return {call.numpy("min", {array}), call.numpy("max", {array})};
  }
  const Node* pair = to_array(call.graph, range);
  if (pair->shape != Shape{2} || is_complex(pair->dtype)) range.must_be("two real numbers");
  if (range.is<Sequence>()) return {range.items()[0].value(), range.items()[1].value()};
  return {call.operate("[]", {pair, 0}), call.operate("[]", {pair, 1})};
}

DType inexact(DType dtype) { return is_inexact(dtype) ? dtype : DType::float64; }

/// np.linspace between the ends, with each of its roundings.
const Node* equal_edges(const Call& call, const Node* array, Index bins) {
  Graph& graph = call.graph;
  const Ends ends = ends_of(call, array);
  const DType dtype = inexact(result_type(std::array<Value, 3>{ends[0], ends[1], array}));
  const DType working = inexact(result_type(ends));
  const Node* low = to_array(graph, ends[0], working);
  const Node* high = to_array(graph, ends[1], working);
  const Node* is_point = call.numpy("equal", {low, high});
  const Node* first = call.numpy("where", {is_point, call.numpy("subtract", {low, 0.5}), low});
  const Node* last = call.numpy("where", {is_point, call.numpy("add", {high, 0.5}), high});
  const Node* step = call.numpy("divide", {call.numpy("subtract", {last, first}), bins});
  const auto edge = [&](const Node* number) {
    const Node* offset = call.numpy("multiply", {cast(graph, number, working), step});
    const Node* is_last = call.numpy("equal", {number, bins});
    return cast(graph, call.numpy("where", {is_last, last, call.numpy("add", {offset, first})}),
                dtype);
  };

  // Each check passes where an earlier one fails, so that the job has one reason.
  const Node* is_finite =
      call.numpy("logical_and", {call.numpy("isfinite", {low}), call.numpy("isfinite", {high})});
  const Node* is_reversed = call.numpy("logical_and", {is_finite, call.numpy("less", {high, low})});
  const Node* is_range = call.numpy("logical_xor", {is_finite, is_reversed});
  const Node* numbers = iota(graph, bins + 1);
  const Node* left = call.numpy("minimum", {numbers, bins - 1});
  const Node* has_width = call.numpy("less", {edge(left), edge(call.numpy("add", {left, 1}))});
  const Node* edges = checked(graph, edge(numbers), is_finite,
                              "the range of a histogram is not finite; a range that is given "
                              "leaves out NaN and infinities");
  edges = checked(graph, edges, call.numpy("logical_not", {is_reversed}),
                  "the range of a histogram must not end below its start");
  return checked(graph, edges, call.numpy("less_equal", {is_range, has_width}),
                 "a histogram has too many bins for its range, so that some have no width");
}

const Node* later(Graph& graph, const Node* edges) {
  return slice_along(graph, edges, 0, 1, edges->shape[0] - 1);
}
const Node* earlier(Graph& graph, const Node* edges) {
  return slice_along(graph, edges, 0, 0, edges->shape[0] - 1);
}

const Node* edges_of(const Call& call, const Node* array) {
  const Argument& bins = call["bins"];
  if (bins.is<std::string>()) {
    refuse("bins={} would make the shape of the result depend on the data; give a count or edges",
           bins.describe());
  }
  const Node* edges = call.array("bins");
  if (edges->rank() == 0) {
    if (bins.integer() < 1 || bins.integer() > kMostBins) bins.must_be("from 1 to 2^28");
    return equal_edges(call, array, bins.integer());
  }
  if (edges->rank() != 1 || edges->shape[0] == 0 || is_complex(edges->dtype)) {
    bins.must_be("a count, or real edges in one dimension");
  }
  const Node* rises =
      call.numpy("less_equal", {earlier(call.graph, edges), later(call.graph, edges)});
  constexpr const char* kReason = "the edges of a histogram's bins must increase monotonically";
  if (!known_values(rises)) return checked(call.graph, edges, call.numpy("all", {rises}), kReason);
  return checked(call.graph, edges, rises, kReason);
}

const Node* counted_array(const Call& call) {
  const Node* array = call.array("a");
  if (is_complex(array->dtype)) call["a"].must_be("an array of real numbers");
  return array->dtype == DType::boolean ? cast(call.graph, array, DType::uint8) : array;
}

/// One of the few dtypes that a tally has, and that compares as `common` does.
DType compared_dtype(DType common) {
  if (size_of(common) <= 2) return DType::float32;
  if (common == DType::uint64 || is_inexact(common)) return common;
  return DType::int64;
}

/// In the dtype of the weights, so that sums of integers wrap.
const Node* weighed(const Call& call, const Node* array, const Node* weights, const Node* edges) {
  Graph& graph = call.graph;
  if (is_complex(weights->dtype)) {
    return complex_from(graph, weighed(call, array, call.numpy("real", {weights}), edges),
                        weighed(call, array, call.numpy("imag", {weights}), edges));
  }
  const Node* sums = weigh_between(call, array, weights, edges);
  const bool may_wrap = is_integer(weights->dtype) && weights->dtype != DType::uint64;
  return cast(graph, may_wrap ? cast(graph, sums, DType::int64) : sums, weights->dtype);
}

const Node* counts_of(const Call& call, const Node* array, const Node* edges) {
  const Node* weights = call["weights"].is<None>() ? nullptr : call.array("weights");
  if (weights != nullptr && weights->shape != array->shape) {
    refuse("weights of shape {} must have the array's shape {}", to_string(weights->shape),
           to_string(array->shape));
  }
  const Index bins = edges->shape[0] - 1;
  if (volume(array->shape) == 0 || bins == 0) {
    return call.graph.constant(weights != nullptr ? weights->dtype : DType::int64, {}, {bins});
  }
  edges = cast(call.graph, edges, compared_dtype(promote(array->dtype, edges->dtype)));
  return weights != nullptr ? weighed(call, array, weights, edges)
                            : count_between(call.graph, array, edges);
}

Value histogram(const Call& call) {
  Graph& graph = call.graph;
  const Node* array = counted_array(call);
  const Node* edges = edges_of(call, array);
  const Node* counts = counts_of(call, array, edges);
  if (!call["density"].is<None>() && call["density"].flag()) {
    const Node* widths = call.numpy("subtract", {later(graph, edges), earlier(graph, edges)});
    const Node* heights = call.numpy("divide", {counts, cast(graph, widths, DType::float64)});
    counts = call.numpy("divide", {heights, call.numpy("sum", {counts})});
  }
  return Sequence({counts, edges});
}

}  // namespace

void add_histograms(Catalog& catalog) {
  catalog.define("numpy.histogram", "a, bins=10, range=None, density=None, weights=None", histogram,
                 "Bind both results, as in `counts, edges: histogram(x, bins=256)`. It takes one "
                 "pass where `range` or the edges are given, and otherwise two. `bins` is a count "
                 "of at most 2²⁸, or edges, but not the name of an estimator. Weights are summed "
                 "in fixed point, so that their order changes nothing; that takes 120 bytes a bin, "
                 "or 720 for weights that float32 cannot hold.");
  catalog.define("numpy.histogram_bin_edges", "a, bins=10, range=None, !weights=None",
                 [](const Call& call) { return edges_of(call, counted_array(call)); });
}

}  // namespace headrace

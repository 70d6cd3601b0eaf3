#include "kernels/knn/functions.hpp"

#include "core/expr/call.hpp"
#include "core/expr/promotion.hpp"
#include "core/expr/refusal.hpp"
#include "kernels/knn/search.hpp"
#include "kernels/scalar/convert.hpp"
#include "kernels/shape/index.hpp"

namespace headrace {
namespace {

using knn::Metric;

constexpr const char* kIntroduction =
    R"(`d, i: knn(base, queries, k, metric="l2")` finds, for each query, the `k` best rows of `base`. It
gives float32 distances and int64 indices, best first, with ties to the lower index.

| metric | distance | best |
|---|---|---|
| `l2` | `sum((q - b) ** 2)`, with no square root | least |
| `ip` | `sum(q * b)` | greatest |
| `cosine` | 1 minus the cosine, from 0 to 2; 1 if either vector is zero | least |

The search is exact. Rows are ranked by these sums taken in float64, which for 8-bit integers does
not round at all, and only then are distances rounded to float32. A vector is at distance 0 from
itself, equal rows tie, and tiling changes nothing. A NaN distance ranks last.

The base may be larger than the device, and is read once if the queries and their results fit. A
rough product rules out most rows, and only the rest are scored. The search is slower where it
cannot: among very many rows at nearly the same distance.)";

constexpr const char* kNote =
    "`base` is `[rows, n]`, `queries` is `[..., n]`, and both results are `[..., k]`. `k` is at "
    "most "
    "1,024, and at most `rows`. Real dtypes are promoted to a common one; 64-bit integers are "
    "rounded "
    "to float64.";

Metric metric_of(const Argument& argument) {
  if (argument.text() == "l2") return Metric::l2;
  if (argument.text() == "ip") return Metric::ip;
  if (argument.text() == "cosine") return Metric::cosine;
  argument.must_be(R"("l2", "ip" or "cosine")");
}

/// The narrowest dtype that the kernels take and that holds the values of both.
DType searched_dtype(const Node* base, const Node* queries) {
  const DType dtype = promote(base->dtype, queries->dtype);
  if (is_complex(dtype)) refuse("knn() takes real vectors, not {}", name_of(dtype));
  if (dtype == DType::boolean) return DType::uint8;
  return is_integer(dtype) && size_of(dtype) > 1 ? promote(dtype, DType::float32) : dtype;
}

void check_shapes(const Node* base, const Node* queries, const Argument& k) {
  if (base->rank() != 2) {
    refuse("knn() needs a base with one vector in each row, not shape {}", to_string(base->shape));
  }
  if (queries->rank() == 0 || queries->shape.back() != base->shape[1]) {
    refuse("knn() needs queries of {} elements, as the base's rows are, not shape {}",
           base->shape[1], to_string(queries->shape));
  }
  if (k.integer() < 1 || k.integer() > knn::kLargestK) {
    k.must_be(fmt::format("from 1 to {}", knn::kLargestK));
  }
  if (k.integer() > base->shape[0]) {
    k.must_be(fmt::format("at most the base's {} rows", base->shape[0]));
  }
}

/// Undoes knn::merit_of.
const Node* distances_from(const Call& call, const Node* merits, Metric metric) {
  const Node* flipped =
      call.numpy("bitwise_xor", {merits, static_cast<Index>(knn::kMagnitudeBits)});
  const Node* bits = select(call.graph, call.numpy("less", {merits, 0}), merits, flipped);
  const Node* costs = bit_cast(call.graph, bits, DType::float64);
  return cast(call.graph, metric == Metric::ip ? call.numpy("subtract", {0, costs}) : costs,
              DType::float32);
}

Value nearest_neighbours(const Call& call) {
  Graph& graph = call.graph;
  const Node* base = call.array("base");
  const Node* queries = call.array("queries");
  check_shapes(base, queries, call["k"]);
  const Index k = call["k"].integer();
  const Metric metric = metric_of(call["metric"]);
  const DType dtype = searched_dtype(base, queries);

  Shape shape = queries->shape;
  shape.back() = k;
  check_shape(shape);
  if (volume(shape) == 0) {
    return Sequence(
        {filled(graph, 0, DType::float32, shape), filled(graph, 0, DType::int64, shape)});
  }
  // Vectors with no elements are as far apart as zeros.
  const auto matrix = [&](const Node* vectors, Index count) {
    if (base->shape[1] == 0) return filled(graph, 0, dtype, {count, 1});
    return cast(graph, graph.reshape(vectors, {count, base->shape[1]}), dtype);
  };
  const Node* found = knn::search(graph, matrix(base, base->shape[0]),
                                  matrix(queries, volume(shape) / k), metric, k);
  const auto field = [&](int number) {
    return graph.reshape(indexed(graph, found, Sequence({Ellipsis{}, number})), shape);
  };
  return Sequence({distances_from(call, field(0), metric), field(1)});
}

}  // namespace

void add_nearest_neighbours(Catalog& catalog) {
  catalog.begin_section("Nearest neighbours", kIntroduction);
  catalog.define("headrace.knn", "base, queries, k, metric='l2'", nearest_neighbours, kNote);
}

}  // namespace headrace

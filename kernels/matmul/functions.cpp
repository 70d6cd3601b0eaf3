#include "kernels/matmul/functions.hpp"

#include <algorithm>

#include "core/expr/call.hpp"
#include "core/expr/promotion.hpp"
#include "core/expr/refusal.hpp"
#include "kernels/matmul/product.hpp"
#include "kernels/scalar/convert.hpp"

namespace headrace {
namespace {

constexpr const char* kIntroduction =
    R"(Transposed and Fortran-order operands cost nothing extra, and `x.T @ x` reads a tall `x` once.
16-bit floats are summed in float32 and rounded once. Integers and bool are exact but far slower.

On a GPU, `--precision` chooses how large float32 products are made; the CPU ignores it.
`tf32` rounds the operands to 11 bits. `split` keeps all 24, on the tensor cores, with no larger
an error than `exact`. Where it meets an infinity, a NaN or a number below about 1e-30, it computes
that part of the result again with plain arithmetic, which is slower than `exact`.)";

Shape batch_of(const Node* matrices) {
  return {matrices->shape.begin(), matrices->shape.end() - 2};
}
Index rows_of(const Node* matrices) { return matrices->shape[matrices->rank() - 2]; }
Index columns_of(const Node* matrices) { return matrices->shape.back(); }

const Node* repeated(Graph& graph, const Node* matrices, Shape batch) {
  batch.insert(batch.end(), {rows_of(matrices), columns_of(matrices)});
  return graph.broadcast(matrices, batch);
}

/// No library multiplies integer matrices, so this is a sum that fuses the products.
const Node* integer_product(const Call& call, const Node* a, const Node* b, const Shape& batch) {
  if (std::max(a->rank(), b->rank()) == kMaxRank) {
    // The products take one more axis, for which merging the batch makes room.
    for (const Node** x : {&a, &b}) {
      *x = call.graph.reshape(repeated(call.graph, *x, batch),
                              {volume(batch), rows_of(*x), columns_of(*x)});
    }
  }
  const Node* products = call.numpy(
      "multiply", {call.numpy("expand_dims", {a, -1}), call.numpy("expand_dims", {b, -3})});
  return call.numpy(a->dtype == DType::boolean ? "any" : "sum", {products, -2});
}

/// One matrix serves the whole of the other side's batch without being repeated.
const Node* with_batch(Graph& graph, const Node* side, const Shape& batch) {
  if (side->rank() == 1) return side;
  if (volume(batch_of(side)) == 1) return graph.reshape(side, {rows_of(side), columns_of(side)});
  return repeated(graph, side, batch);
}

const Node* product(const Call& call, const Node* left, const Node* right) {
  Graph& graph = call.graph;
  const std::string shapes =
      fmt::format("{} and {}", to_string(left->shape), to_string(right->shape));
  if (left->rank() == 0 || right->rank() == 0) {
    refuse("shapes {} have no matrix product; use * for a scalar", shapes);
  }
  const DType dtype = promote(left->dtype, right->dtype);
  left = cast(graph, left, dtype);
  right = cast(graph, right, dtype);
  const Node* a = left->rank() == 1 ? call.numpy("expand_dims", {left, 0}) : left;
  const Node* b = right->rank() == 1 ? call.numpy("expand_dims", {right, 1}) : right;
  if (columns_of(a) != rows_of(b)) {
    refuse("shapes {} have no matrix product: {} columns meet {} rows", shapes, columns_of(a),
           rows_of(b));
  }
  const Shape batch = broadcast_shapes(batch_of(a), batch_of(b));
  Shape shape = batch;
  if (left->rank() > 1) shape.push_back(rows_of(a));
  if (right->rank() > 1) shape.push_back(columns_of(b));
  check_shape(shape);
  if (columns_of(a) == 0 || volume(shape) == 0) return filled(graph, 0, dtype, shape);
  if (is_inexact(dtype)) {
    return matrix_product(call, with_batch(graph, left, batch), with_batch(graph, right, batch),
                          shape);
  }
  return cast(graph, graph.reshape(integer_product(call, a, b, batch), shape), dtype);
}

Value matmul(const Call& call) { return product(call, call.array("x1"), call.array("x2")); }

Value dot(const Call& call) {
  const Node* a = call.array("a");
  const Node* b = call.array("b");
  if (a->rank() == 0 || b->rank() == 0) return call.numpy("multiply", {a, b});
  if (a->rank() > 1 && b->rank() > 2) {
    refuse("dot() of shapes {} and {} is not supported; @ multiplies stacks of matrices",
           to_string(a->shape), to_string(b->shape));
  }
  return product(call, a, b);
}

}  // namespace

void add_matrix_products(Catalog& catalog) {
  catalog.begin_section("Products", kIntroduction);
  catalog.define("numpy.matmul", "x1, x2, !out=None, *, !dtype=None, !axes=None", matmul,
                 "Also the operator `@`.");
  catalog.alias("operator.@", "numpy.matmul");
  catalog.alias("numpy.linalg.matmul", "numpy.matmul");
  catalog.define("numpy.dot", "a, b, !out=None", dot,
                 "Refused where `a` has 2 or more dimensions and `b` 3 or more.");
  catalog.alias("ndarray.dot", "numpy.dot");
}

}  // namespace headrace

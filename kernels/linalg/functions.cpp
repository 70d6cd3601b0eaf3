#include "kernels/linalg/functions.hpp"

#include <algorithm>

#include "core/expr/call.hpp"
#include "core/expr/promotion.hpp"
#include "core/expr/refusal.hpp"
#include "kernels/linalg/operators.hpp"
#include "kernels/scalar/convert.hpp"

namespace headrace {
namespace {

using linalg::Method;

/// With the row that LDL and LU add, a matrix then stays within the 2^30 elements of a tile.
constexpr Index kLargestOrder = 32'767;

Shape batch_of(const Node* matrices) {
  return {matrices->shape.begin(), matrices->shape.end() - 2};
}

/// The argument in the dtype that numpy.linalg gives it.
const Node* operand(const Call& call, std::string_view parameter) {
  const Node* array = call.array(parameter);
  if (is_narrow(array->dtype)) {
    refuse("{}() does not take {}, as in NumPy; cast '{}' to float32", call.name(),
           name_of(array->dtype), parameter);
  }
  return is_inexact(array->dtype) ? array : cast(call.graph, array, DType::float64);
}

const Node* square_matrices(const Call& call, std::string_view parameter) {
  const Node* array = operand(call, parameter);
  if (array->rank() < 2 || array->shape.end()[-2] != array->shape.back()) {
    refuse("{}() needs square matrices in the last two axes of '{}', which has shape {}",
           call.name(), parameter, to_string(array->shape));
  }
  if (array->shape.back() > kLargestOrder) {
    refuse("{}() of a matrix with {} rows is past the limit of {}", call.name(),
           array->shape.back(), kLargestOrder);
  }
  return array;
}

/// matrices[..., row, column]
const Node* subscript(const Call& call, const Node* matrices, const Value& row,
                      const Value& column) {
  return call.operate("[]", {matrices, Sequence({Ellipsis{}, row, column})}).node();
}

/// Factors, with a warning about the matrices that are `fault`.
const Node* factored(const Call& call, const Node* matrices, Method method, const char* fault) {
  const Node* factors = factorisation(call.graph, matrices, method);
  if (volume(factors->shape) == 0) return factors;
  // Of LDL, the row that is read anyway.
  const Node* witness = subscript(call, factors, method == Method::ldl ? -1 : 0, 0);
  call.graph.add_caution({factors, call.numpy("isnan", {witness}),
                          fmt::format("{}() gave NaN for a matrix that {}", call.name(), fault)});
  return factors;
}

/// Along the batch axes that repeat a factor, the sides become further columns of one system, so
/// that the factor is neither copied nor read again.
const Node* substituted(const Call& call, const Node* factors, const Node* sides, Method method) {
  Graph& graph = call.graph;
  const Shape batch = broadcast_shapes(batch_of(factors), batch_of(sides));
  Shape given = batch_of(factors);
  given.insert(given.begin(), batch.size() - given.size(), 1);

  AxisOrder order = c_order(batch.size() + 1);
  std::ranges::stable_partition(order,
                                [&](Axis axis) { return axis == batch.size() || given[axis] > 1; });
  order.push_back(batch.size() + 1);
  AxisOrder back(order.size());
  for (Axis axis = 0; axis < order.size(); ++axis) back[order[axis]] = axis;

  Shape shape = batch;
  shape.insert(shape.end(), sides->shape.end() - 2, sides->shape.end());
  if (volume(shape) == 0) return filled(graph, 0, sides->dtype, shape);
  std::erase(given, 1);
  given.insert(given.end(), factors->shape.end() - 2, factors->shape.end());
  const Node* columns = graph.transpose(graph.broadcast(sides, shape), order);
  return graph.transpose(substitution(graph, graph.reshape(factors, given), columns, method), back);
}

/// For LU, `matrices` are factored first. For Cholesky, they are the factors.
const Node* solved(const Call& call, const Node* matrices, const Node* b, Method method) {
  const Index order = matrices->shape.back();
  const bool is_vector = b->rank() == 1;
  if (b->rank() == 0 || b->shape.end()[is_vector ? -1 : -2] != order) {
    const bool is_batch_of_vectors = b->rank() > 1 && b->shape.back() == order;
    refuse("{0}() needs 'b' of shape ({1},) or (..., {1}, k), not {2}{3}", call.name(), order,
           to_string(b->shape), is_batch_of_vectors ? "; a batch of vectors is b[..., None]" : "");
  }
  const DType dtype = promote(matrices->dtype, b->dtype);
  const Node* factors = cast(call.graph, matrices, dtype);
  if (method == Method::lu) factors = factored(call, factors, method, "is singular or not finite");
  const Node* sides = cast(call.graph, is_vector ? call.numpy("expand_dims", {b, 1}) : b, dtype);
  const Node* solutions = substituted(call, factors, sides, method);
  return is_vector ? subscript(call, solutions, Slice{}, 0) : solutions;
}

Value cholesky(const Call& call) {
  const Method method = call["upper"].flag() ? Method::upper_cholesky : Method::lower_cholesky;
  return factored(call, square_matrices(call, "a"), method, "is not positive definite");
}

Value ldl(const Call& call) {
  const Node* a = square_matrices(call, "a");
  const Node* packed = factored(call, a, Method::ldl, "has a zero pivot or is not finite");
  return Sequence({subscript(call, packed, Slice{.stop = -1}, Slice{}),
                   call.numpy("real", {subscript(call, packed, -1, Slice{})})});
}

/// Whether each matrix has a zero, a NaN or an infinity on its diagonal.
const Node* has_bad_diagonal(const Call& call, const Node* matrices) {
  Shape column(matrices->rank(), 1);
  column.end()[-2] = matrices->shape.back();
  const Node* places = call.graph.reshape(call.numpy("arange", {matrices->shape.back()}), column);
  const Node* diagonal = call.numpy("take_along_axis", {matrices, places, -1});
  const Node* is_usable = call.numpy("logical_and", {diagonal, call.numpy("isfinite", {diagonal})});
  return call.numpy("any", {call.numpy("logical_not", {is_usable}), Sequence({-2, -1})});
}

Value cho_solve(const Call& call) {
  const Node* l = square_matrices(call, "l");
  const Node* solutions = solved(call, l, operand(call, "b"), Method::lower_cholesky);
  const auto* source = l->as<Application>();
  const bool is_checked = source != nullptr && source->op->signature().name == "cholesky";
  if (!is_checked && volume(solutions->shape) > 0) {
    // Later views bypass this one, but all need the operator beneath it.
    const Node* subject = solutions->as<View>() != nullptr ? solutions->inputs[0] : solutions;
    call.graph.add_caution(
        {subject, has_bad_diagonal(call, l),
         "cho_solve() was given a factor whose diagonal has a zero or is not finite"});
  }
  return solutions;
}

Value solve(const Call& call) {
  return solved(call, square_matrices(call, "a"), operand(call, "b"), Method::lu);
}

Value inv(const Call& call) {
  const Node* a = square_matrices(call, "a");
  const Node* identity = cast(call.graph, call.numpy("eye", {a->shape.back()}), a->dtype);
  return solved(call, a, identity, Method::lu);
}

}  // namespace

void add_factorisations(Catalog& catalog) {
  catalog.begin_section(
      "Factorisations and linear systems",
      "These take a matrix, or a batch of any size, in one pass. Each matrix must fit on the "
      "device "
      "and have at most 32,767 rows. Beyond 96 rows, a GPU needs the cuSOLVER and cuBLAS "
      "libraries. They are loaded on first use, and then keep about 160 MiB of the device outside "
      "`--device-memory`, as the CUDA context does.\n\n"
      "A matrix that cannot be factored gives NaN throughout its own result, and a warning gives "
      "the count and the first indices. That includes one with a NaN, an infinity or a subnormal "
      "pivot. Every matrix is checked, so slice the batch before factoring it, not after.\n\n"
      "float32 and complex64 are computed in single precision, where NumPy computes in double and "
      "rounds. Cast an ill-conditioned matrix to double first.");
  catalog.define("numpy.linalg.cholesky", "a, *, upper=False", cholesky);
  catalog.define("headrace.ldl", "a", ldl,
                 "`l, d: ldl(a)` gives the unit lower triangular `l` and the real vector `d` for "
                 "which `a` is `(l * d[..., None, :]) @ l.mT.conj()`. It reads only the lower "
                 "triangle. `a` may be indefinite, but there is no pivoting.");
  catalog.define(
      "headrace.cho_solve", "l, b", cho_solve,
      "`solve(l @ l.mT.conj(), b)`, from the lower triangle of `l`. A batch of vectors "
      "is `b[..., None]`. A zero, NaN or infinity on the diagonal of `l` gives a warning.");
  catalog.define("numpy.linalg.solve", "a, b", solve,
                 "By LU with partial pivoting. `b` may have any number of columns.");
  catalog.define("numpy.linalg.inv", "a", inv);
}

}  // namespace headrace

#include <algorithm>
#include <cmath>

#include "core/expr/call.hpp"
#include "core/expr/promotion.hpp"
#include "core/expr/refusal.hpp"
#include "kernels/scalar/convert.hpp"
#include "kernels/statistics/functions.hpp"

namespace headrace {
namespace {

/// Norms of a float32, float64 or complex array. Each keeps its axes, with an extent of 1.
class Norms {
 public:
  Norms(const Call& call, const Node* array) : call_(&call), array_(array) {}

  [[nodiscard]] const Node* euclidean(const std::vector<Axis>& axes) const {
    const Node* squares = call_->numpy("square", {call_->numpy("real", {array_})});
    if (is_complex(array_->dtype)) {
      const Node* imaginary = call_->numpy("square", {call_->numpy("imag", {array_})});
      squares = call_->numpy("add", {squares, imaginary});
    }
    return call_->numpy("sqrt", {sum(squares, axes)});
  }

  [[nodiscard]] const Node* of_vectors(const Argument& ord, Axis axis) const {
    const double p = ord.is<None>() ? 2 : ord.real();
    if (p == 2) return euclidean({axis});
    if (p == 1) return sum(sizes(), {axis});
    if (std::isinf(p)) return extreme(p, sizes(), axis);
    if (p == 0) {
      const Node* flags = call_->numpy("not_equal", {array_, 0});
      return sum(cast(call_->graph, flags, real_dtype(array_->dtype)), {axis});
    }
    return call_->numpy("power", {sum(call_->numpy("power", {sizes(), p}), {axis}), 1 / p});
  }

  [[nodiscard]] const Node* of_matrices(const Argument& ord, Axis rows, Axis columns) const {
    const std::string name = ord.is<std::string>() ? ord.text() : "";
    if (ord.is<None>() || name == "fro" || name == "f") return euclidean({rows, columns});
    const double p = ord.is<std::string>() ? 0 : ord.real();
    if (std::abs(p) == 1) return extreme(p, sum(sizes(), {rows}), columns);
    if (std::isinf(p)) return extreme(p, sum(sizes(), {columns}), rows);
    if (name == "nuc" || std::abs(p) == 2) {
      refuse("norm() does not support ord={} for matrices, which needs singular values",
             ord.describe());
    }
    ord.must_be("None, 'fro', 1, -1, inf or -inf for matrices");
  }

 private:
  [[nodiscard]] const Node* sizes() const { return call_->numpy("absolute", {array_}); }

  [[nodiscard]] const Node* sum(const Node* x, const std::vector<Axis>& axes) const {
    const Sequence listed = Sequence::of({axes.begin(), axes.end()});
    return call_->numpy("sum", {x, listed, None{}, None{}, Number{true}});
  }

  /// The greatest for a positive `sign`, which is 0 where there are none, and otherwise the least.
  [[nodiscard]] const Node* extreme(double sign, const Node* x, Axis axis) const {
    if (sign > 0 && x->shape[axis] == 0) return sum(x, {axis});
    return call_->numpy(sign > 0 ? "max" : "min",
                        {x, static_cast<Index>(axis), None{}, Number{true}});
  }

  const Call* call_;
  const Node* array_;
};

Value norm(const Call& call) {
  const Node* x = call.array("x");
  const DType dtype = is_inexact(x->dtype) ? x->dtype : DType::float64;
  const Norms norms(call, cast(call.graph, x, is_narrow(dtype) ? DType::float32 : dtype));
  const Argument& ord = call["ord"];
  const std::vector<Axis> axes = call["axis"].axes(x->rank());

  const Node* result = nullptr;
  if (ord.is<None>() && call["axis"].is<None>()) {
    result = norms.euclidean(axes);
  } else if (axes.size() == 1) {
    result = norms.of_vectors(ord, axes[0]);
  } else if (axes.size() == 2) {
    result = norms.of_matrices(ord, axes[0], axes[1]);
  } else {
    refuse("norm() takes one axis for vectors or two for matrices, not {}", axes.size());
  }

  Shape shape;
  for (Axis axis = 0; axis < x->rank(); ++axis) {
    const bool stays = call["keepdims"].flag() || std::ranges::count(axes, axis) == 0;
    if (stays) shape.push_back(result->shape[axis]);
  }
  return cast(call.graph, call.graph.reshape(result, shape), real_dtype(dtype));
}

}  // namespace

void add_norms(Catalog& catalog) {
  catalog.define("numpy.linalg.norm", "x, ord=None, axis=None, keepdims=False", norm,
                 "For matrices, the orders 2, -2 and `nuc` are refused. 16-bit floats compute in "
                 "float32.");
}

}  // namespace headrace

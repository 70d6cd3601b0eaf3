#include "kernels/filter/request.hpp"

#include <fmt/core.h>

#include "core/expr/promotion.hpp"
#include "kernels/scalar/convert.hpp"
#include "kernels/shape/known.hpp"

namespace headrace::linear {

Request::Request(const Call& given, bool has_complex_weights)
    : call(&given),
      input(given.array("input")),
      dtype(has_complex_weights ? promote(input->dtype, DType::complex64) : input->dtype) {
  const bool must_be_complex = is_complex(dtype);
  dtype = given["output"].dtype_or(dtype);
  if (is_complex(dtype) && !must_be_complex) given["output"].must_be("real for a real input");
  if (!is_complex(dtype) && must_be_complex) {
    given["output"].must_be(has_complex_weights ? "complex for complex weights"
                                                : "complex for a complex input");
  }
  const Argument& cval = given["cval"];
  const bool may_be_complex = is_complex(input->dtype) && cval.is<Number>();
  outside = may_be_complex ? complex_of(*cval.as<Number>()) : known_real(cval);
}

DType Request::held() const {
  if (!is_inexact(dtype)) return DType::float64;
  return real_dtype(promote(input->dtype, promote(dtype, DType::float32)));
}

Request Request::unrounded() const {
  Request request = *this;
  request.dtype = is_complex(dtype) ? promote(held(), DType::complex64) : held();
  return request;
}

const Node* Request::rounded(const Node* values) const {
  if (!is_inexact(dtype) && values->dtype != dtype) {
    // Only a cast from a float saturates.
    if (!is_inexact(values->dtype)) values = cast(call->graph, values, DType::float64);
    values = call->numpy("rint", {values});
  }
  return cast(call->graph, values, dtype);
}

Request Request::part(std::string_view name) const {
  Request request = *this;
  request.input = call->numpy(name, {input});
  request.dtype = real_dtype(dtype);
  request.outside = name == "real" ? outside.real() : outside.imag();
  return request;
}

const Node* Request::by_parts(const std::function<const Node*(const Request&)>& filter) const {
  if (volume(input->shape) == 0) return cast(call->graph, input, dtype);
  if (!is_complex(dtype)) return filter(*this);
  const Node* re = filter(part("real"));
  return complex_from(call->graph, re, filter(part("imag")));
}

AxisOrder Request::follow_memory(std::vector<Window>& windows) {
  const AxisOrder order = memory_order(input);
  AxisOrder inverse(order.size());
  for (Axis axis = 0; axis < order.size(); ++axis) inverse[order[axis]] = axis;
  input = call->graph.transpose(input, order);
  for (Window& window : windows) window.axis = inverse[window.axis];
  return inverse;
}

std::vector<Axis> filtered_axes(const Call& call, std::size_t rank) {
  return call.has("axes") ? call["axes"].axes(rank) : std::vector{call["axis"].axis(rank)};
}

Window window_of(Axis axis, Index size, const Argument& origin, Border border) {
  const Index half = size / 2;
  const Index shift = origin.integer();
  if (shift < -half || shift >= size - half) {
    origin.must_be(fmt::format("from {} to {} for a size of {}", -half, size - half - 1, size));
  }
  return {axis, size, half + shift, border};
}

double known_real(const Argument& argument) {
  if (const Node* node = argument.node(); node != nullptr && node->rank() == 0) {
    if (const auto values = known_values(node)) return values->front();
  }
  return argument.real();
}

const Node* unwidened(Graph& graph, const Node* node) {
  if (node->as<ScalarFunction>() == nullptr) return node;
  const Node* narrower = node->inputs[0];
  const bool is_cast =
      casts_safely(narrower->dtype, node->dtype) && cast(graph, narrower, node->dtype) == node;
  return is_cast ? narrower : node;
}

}  // namespace headrace::linear

#include "kernels/scalar/dtypes.hpp"

#include <array>
#include <bit>
#include <charconv>
#include <cmath>

#include "core/expr/call.hpp"
#include "core/expr/promotion.hpp"
#include "core/expr/refusal.hpp"
#include "kernels/scalar/convert.hpp"
#include "kernels/scalar/functions.hpp"
#include "kernels/scalar/ufunc.hpp"

namespace headrace {
namespace {

/// Python's int(), float() and complex() of a number, or float() of a string such as "inf".
Number python_number(const Argument& x, DType dtype) {
  if (const auto* text = x.as<std::string>()) {
    double value = 0;
    const char* end = text->data() + text->size();
    const auto parsed = std::from_chars(text->data(), end, value);
    if (dtype != DType::float64 || parsed.ec != std::errc{} || parsed.ptr != end) {
      x.must_be("a number");
    }
    return value;
  }
  if (dtype == DType::complex128) return complex_of(*x.as<Number>());
  if (dtype == DType::float64) return x.real();
  if (const auto integer = integer_of(*x.as<Number>())) return *integer;
  if (!(std::abs(x.real()) < 0x1p127)) refuse("cannot convert {} to an integer", x.describe());
  return static_cast<BigInt>(x.real());
}

/// A scalar of bool, int64, float64 or complex128 as Python's. If it needs no data it is a Number,
/// and so can give a shape or an index.
Value weakened(const Node* scalar) {
  const auto* constant = scalar->as<Constant>();
  if (constant == nullptr) return Deferred{scalar};
  if (const auto integer = Value(scalar).known_integer()) return Number{*integer};
  if (scalar->dtype == DType::boolean) return Number{constant->bytes[0] != std::byte{0}};
  const auto [re, im] = std::bit_cast<std::array<double, 2>>(constant->bytes);
  return is_complex(scalar->dtype) ? Number{std::complex(re, im)} : Number{re};
}

/// The one element of an array, as a Python scalar of `dtype`.
Value python_scalar(const Call& call, const Value& value, DType dtype) {
  const Node* node = to_array(call.graph, value);
  if (volume(node->shape) != 1) refuse("cannot make one number of {}", value.describe());
  if (is_complex(node->dtype) && !is_complex(dtype)) {
    refuse("cannot make a real number of {}", value.describe());
  }
  node = call.graph.reshape(node, {});
  if (const auto known = Value(node).known_integer(); known && is_integer(dtype)) {
    return Number{*known};
  }
  if (node->dtype == DType::uint64 && is_integer(dtype)) {
    return Deferred{to_array(call.graph, Deferred{node}, dtype)};
  }
  const Node* converted = cast(call.graph, node, dtype);
  if (!is_integer(dtype) || !is_inexact(node->dtype)) return weakened(converted);
  const Node* size = call.numpy("absolute", {cast(call.graph, node, DType::float64)});
  return weakened(call.graph.require(converted, call.numpy("less", {size, 0x1p63}),
                                     "int() of a float that is NaN or does not fit in 64 bits"));
}

/// A dtype, called as in float32(x).
Value construct(const Call& call) {
  const DType dtype = call["type"].dtype();
  const bool is_python = call["type"].is<PythonType>();
  const Argument& x = call["x"];
  if (!call["imag"].is<None>()) {
    if (!is_python || !is_complex(dtype)) refuse("a cast takes one argument");
    return Number{std::complex(x.real(), call["imag"].real())};
  }
  if (!is_python) return to_array(call.graph, x, dtype);
  if (x.is<Number>() || x.is<std::string>()) return python_number(x, dtype);
  return python_scalar(call, x, dtype);
}

Value item(const Call& call) {
  const DType dtype = call.array("a")->dtype;
  if (is_complex(dtype)) return python_scalar(call, call["a"], DType::complex128);
  if (is_inexact(dtype)) return python_scalar(call, call["a"], DType::float64);
  return python_scalar(call, call["a"], is_integer(dtype) ? DType::int64 : dtype);
}

Value as_array(const Call& call) {
  const bool keeps_dtype = call["dtype"].is<None>();
  return to_array(call.graph, call["a"],
                  keeps_dtype ? std::nullopt : std::optional(call["dtype"].dtype()));
}

/// finfo and iinfo give a scope of the catalog, which holds the limits of one dtype.
Value limits_scope(const Call& call) {
  const DType dtype = real_dtype(call["dtype"].dtype());
  const std::string path = fmt::format("{}({})", call.name(), name_of(dtype));
  if (!call.catalog.has_scope(path)) {
    refuse("{} is not defined for {}", call.name(), name_of(dtype));
  }
  return Scope{path};
}

void add_limits(Catalog& catalog, DType dtype) {
  if (is_integer(dtype)) {
    catalog.define_constant(fmt::format("iinfo({}).min", name_of(dtype)), Number{lowest_of(dtype)});
    catalog.define_constant(fmt::format("iinfo({}).max", name_of(dtype)),
                            Number{highest_of(dtype)});
  }
  if (kind_of(dtype) != Kind::floating) return;
  const auto [eps, max, tiny] = limits_of(dtype);
  for (const auto& limit : {std::pair{"eps", eps},
                            {"max", max},
                            {"min", -max},
                            {"tiny", tiny},
                            {"smallest_normal", tiny}}) {
    catalog.define_attribute(fmt::format("finfo({}).{}", name_of(dtype), limit.first),
                             [dtype, value = limit.second](const Call& call) {
                               return to_array(call.graph, value, dtype);
                             });
  }
}

}  // namespace

FloatLimits limits_of(DType dtype) {
  const auto of = [](int fraction_bits, int max_exponent) {
    const double eps = std::ldexp(1.0, -fraction_bits);
    return FloatLimits{eps, std::ldexp(2 - eps, max_exponent), std::ldexp(1.0, 1 - max_exponent)};
  };
  if (dtype == DType::float16) return of(10, 15);
  if (dtype == DType::bfloat16) return of(7, 127);
  return real_dtype(dtype) == DType::float32 ? of(23, 127) : of(52, 1023);
}

void add_dtypes(Catalog& catalog) {
  for (int i = 0; i < kDTypeCount; ++i) {
    const auto dtype = static_cast<DType>(i);
    catalog.define_constant(fmt::format("numpy.{}", name_of(dtype)), dtype);
    add_limits(catalog, dtype);
  }
  define_aliases(catalog, {{"bool_", "bool"},
                           {"int_", "int64"},
                           {"intp", "int64"},
                           {"uint", "uint64"},
                           {"half", "float16"},
                           {"single", "float32"},
                           {"double", "float64"},
                           {"csingle", "complex64"},
                           {"cdouble", "complex128"}});
  catalog.define_constant("builtins.int", PythonType{DType::int64});
  catalog.define_constant("builtins.float", PythonType{DType::float64});
  catalog.define_constant("builtins.complex", PythonType{DType::complex128});
  catalog.define("numpy.dtype", "dtype", [](const Call& call) { return call["dtype"].dtype(); });
  catalog.define("numpy.finfo", "dtype", limits_scope,
                 "Has `eps`, `min`, `max`, `tiny` and `smallest_normal`.");
  catalog.define("numpy.iinfo", "dtype", limits_scope, "Has `min` and `max`.");

  // Nothing is ever changed in place, so a copy and the original cannot be told apart.
  catalog.define("operator.cast", "type, x, imag=None", construct);
  catalog.define("numpy.asarray", "a, dtype=None, !order=None, *, copy=None", as_array);
  catalog.define("numpy.array", "a, dtype=None, *, copy=True, !order='K', !ndmin=0", as_array);
  catalog.define("numpy.astype", "a, dtype, *, copy=True", as_array);
  catalog.define("ndarray.astype", "a, dtype, !order='K', !casting='unsafe', *, copy=True",
                 as_array);
  catalog.define("numpy.copy", "a, !order='K'", [](const Call& call) { return call.array("a"); });
  catalog.alias("ndarray.copy", "numpy.copy");
  catalog.define("ndarray.item", "a", item);
  catalog.define_attribute("ndarray.dtype",
                           [](const Call& call) { return call.array("a")->dtype; });
}

}  // namespace headrace

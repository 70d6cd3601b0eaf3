// Arrays that no file holds.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/array/too_many_elements.hpp"
#include "core/expr/call.hpp"
#include "core/expr/promotion.hpp"
#include "core/expr/refusal.hpp"
#include "kernels/scalar/convert.hpp"
#include "kernels/shape/functions.hpp"
#include "kernels/shape/iota.hpp"

namespace headrace {
namespace {

Index count_of(const Argument& argument) {
  if (argument.integer() < 0) argument.must_be("0 or more");
  return argument.integer();
}

const Node* full(const Call& call, const Value& value, DType dtype, const Shape& shape) {
  check_shape(shape);
  const Node* item = to_array(call.graph, value, call["dtype"].dtype_or(dtype));
  return call.numpy("broadcast_to", {item, Sequence::of(shape)});
}

const Node* full_like(const Call& call, const Value& value) {
  const Node* a = call.array("a");
  return full(call, value, a->dtype,
              call["shape"].is<None>() ? a->shape : call["shape"].integers());
}

Index range_length(const Argument& start, const Argument& stop, const Argument& step) {
  if (step.real() == 0) step.must_be("other than 0");
  const double length = std::ceil((stop.real() - start.real()) / step.real());
  if (!(length <= static_cast<double>(kMaxElements))) {
    throw TooManyElements(fmt::format("a range of length {} is not within", length));
  }
  if (start.known_integer() && stop.known_integer() && step.known_integer()) {
    const BigInt distance = BigInt{stop.integer()} - start.integer();
    const BigInt rounding = step.integer() + (step.integer() > 0 ? -1 : 1);
    return static_cast<Index>(std::max<BigInt>((distance + rounding) / step.integer(), 0));
  }
  // An infinite step still leaves the start.
  if (length == 0 && stop.real() != start.real() && !std::signbit(length)) return 1;
  return static_cast<Index>(std::max(length, 0.0));
}

/// As in NumPy, the step is the difference between the first two elements once they are rounded.
Value arange(const Call& call) {
  const bool from_zero = call["stop"].is<None>() || call["start"].is<None>();
  const Argument start = from_zero ? Argument("start", 0) : call["start"];
  const Argument stop("stop", call[call["stop"].is<None>() ? "start" : "stop"].value());
  const Argument step = call["step"].is<None>() ? Argument("step", 1) : call["step"];
  const Node* index = iota(call.graph, range_length(start, stop, step));
  const bool is_whole = start.known_integer() && stop.known_integer() && step.known_integer();
  const DType dtype = call["dtype"].dtype_or(is_whole ? DType::int64 : DType::float64);
  if (dtype == DType::boolean) call["dtype"].must_be("a numeric dtype");

  const DType working = is_narrow(dtype) ? DType::float32 : dtype;
  const auto element = [&](const Value& value) {
    return cast(call.graph, to_array(call.graph, value, dtype), working);
  };
  const Node* first = element(start);
  const Node* second =
      index->shape[0] > 1 ? element(call.operate("+", {start.value(), step.value()})) : first;
  const Node* delta = call.numpy("subtract", {second, first});
  const Node* values =
      call.numpy("add", {first, call.numpy("multiply", {cast(call.graph, index, working), delta})});
  if (is_inexact(dtype))
    values = call.numpy("where", {call.numpy("equal", {index, 1}), second, values});
  return cast(call.graph, values, dtype);
}

Value linspace(const Call& call) {
  Graph& graph = call.graph;
  const Index count = count_of(call["num"]);
  const bool has_end = call["endpoint"].flag();
  const auto operand = [&](const char* name) {
    return call[name].is_weak() ? call[name].value() : Value(call.array(name));
  };
  const DType working = result_type(std::vector<Value>{operand("start"), operand("stop"), 1.0});
  const Node* start = to_array(graph, call["start"], working);
  const Node* stop = to_array(graph, call["stop"], working);
  const Node* delta = call.numpy("subtract", {stop, start});
  Shape column(delta->rank() + 1, 1);
  column[0] = count;
  const Node* index = graph.reshape(iota(graph, count), column);
  const Node* steps = cast(graph, index, working);

  const Index intervals = count - (has_end ? 1 : 0);
  const Node* step = call.numpy("divide", {delta, std::max<Index>(intervals, 1)});
  // A step too small to be a number is applied in two parts.
  const Node* vanishes = call.numpy("equal", {step, 0});
  const Node* offsets = call.numpy(
      "where", {vanishes->rank() == 0 ? vanishes : call.numpy("any", {vanishes}),
                call.numpy("multiply",
                           {call.numpy("divide", {steps, std::max<Index>(intervals, 1)}), delta}),
                call.numpy("multiply", {steps, step})});
  const Node* values = call.numpy("add", {offsets, start});
  if (has_end && count > 1) {
    values = call.numpy("where", {call.numpy("equal", {index, intervals}), stop, values});
  }
  const DType dtype = call["dtype"].dtype_or(working);
  if (is_integer(dtype)) values = call.numpy("floor", {values});
  values = call.numpy("moveaxis", {cast(graph, values, dtype), 0, call["axis"].integer()});
  if (!call["retstep"].flag()) return values;
  return Sequence({values, intervals > 0 ? Value(step) : Value(std::nan(""))});
}

const Node* eye(const Call& call, Index rows, Index columns, Index diagonal) {
  const Node* row = call.graph.reshape(iota(call.graph, rows), {rows, 1});
  const Node* offset = call.numpy("subtract", {iota(call.graph, columns), row});
  return cast(call.graph, call.numpy("equal", {offset, diagonal}),
              call["dtype"].dtype_or(DType::float64));
}

/// A sum of cosines of 0, 1, 2... periods over the window, with these weights.
Value cosine_window(const std::vector<double>& weights, const Call& call) {
  const Index length = call["M"].integer();
  if (length <= 1) return filled(call.graph, 1, DType::float64, {std::max<Index>(length, 0)});
  const Node* places = call.numpy("arange", {1 - length, length, 2, DType::float64});
  Value sum = weights[0];
  for (std::size_t periods = 1; periods < weights.size(); ++periods) {
    const Value turn = call.operate("*", {static_cast<double>(periods) * std::numbers::pi, places});
    const Node* cosine = call.numpy("cos", {call.operate("/", {turn, length - 1})});
    sum = call.operate("+", {sum, call.operate("*", {weights[periods], cosine})});
  }
  return sum;
}

void add_filled(Catalog& catalog) {
  for (const auto& [name, number] : {std::pair{"zeros", 0}, {"ones", 1}}) {
    const Value value = number;
    catalog.define(fmt::format("numpy.{}", name), "shape, dtype=None, !order='C'",
                   [value](const Call& call) {
                     return full(call, value, DType::float64, call["shape"].integers());
                   });
    catalog.define(fmt::format("numpy.{}_like", name),
                   "a, dtype=None, !order='K', !subok=True, shape=None",
                   [value](const Call& call) { return full_like(call, value); });
  }
  catalog.define("numpy.full", "shape, fill_value, dtype=None, !order='C'", [](const Call& call) {
    return full(call, call["fill_value"], call.array("fill_value")->dtype,
                call["shape"].integers());
  });
  catalog.define("numpy.full_like",
                 "a, fill_value, dtype=None, !order='K', !subok=True, shape=None",
                 [](const Call& call) { return full_like(call, call["fill_value"]); });
}

}  // namespace

void add_creation(Catalog& catalog) {
  catalog.begin_section("New arrays",
                        "These are made on the device, a tile at a time, and may be of any size.");
  add_filled(catalog);
  catalog.define("numpy.arange", "start=None, stop=None, step=None, dtype=None", arange);
  catalog.define("numpy.linspace",
                 "start, stop, num=50, endpoint=True, retstep=False, dtype=None, axis=0", linspace,
                 "The ends may depend on the data.");
  catalog.define("numpy.eye", "N, M=None, k=0, dtype=None, !order='C'", [](const Call& call) {
    return eye(call, count_of(call["N"]), count_of(call[call["M"].is<None>() ? "N" : "M"]),
               call["k"].integer());
  });
  catalog.define("numpy.identity", "n, dtype=None", [](const Call& call) {
    return eye(call, count_of(call["n"]), count_of(call["n"]), 0);
  });
  catalog.define("numpy.hanning", "M", std::bind_front(cosine_window, std::vector{0.5, 0.5}));
  catalog.define("numpy.hamming", "M", std::bind_front(cosine_window, std::vector{0.54, 0.46}));
  catalog.define("numpy.blackman", "M",
                 std::bind_front(cosine_window, std::vector{0.42, 0.5, 0.08}));
}

}  // namespace headrace

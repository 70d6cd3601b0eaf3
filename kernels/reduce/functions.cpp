#include "kernels/reduce/functions.hpp"

#include <algorithm>
#include <limits>
#include <ranges>

#include "core/expr/call.hpp"
#include "core/expr/promotion.hpp"
#include "core/expr/refusal.hpp"
#include "kernels/reduce/reduce.hpp"
#include "kernels/scalar/convert.hpp"

namespace headrace {
namespace {

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

/// The argument `a` of a call, with the axes that it folds.
class Folding {
 public:
  Folding(const Call& call, Fold fold, bool skip_nan)
      : graph_(call.graph), input_(call.array("a")) {
    // NumPy lets axis 0 or -1 of a scalar mean no axis.
    const auto single = call["axis"].known_integer();
    if (input_->rank() != 0 || (single != 0 && single != -1)) {
      reduction_.axes = call["axis"].axes(input_->rank());
    }
    std::ranges::sort(reduction_.axes);
    reduction_.fold = fold;
    reduction_.keep_dims = call["keepdims"].flag();
    reduction_.skip_nan = skip_nan && is_inexact(input_->dtype);
    for (Axis axis = 0; axis < input_->rank(); ++axis) {
      const bool is_folded = std::ranges::binary_search(reduction_.axes, axis);
      if (is_folded) count_ *= input_->shape[axis];
      if (!is_folded || reduction_.keep_dims) shape_.push_back(is_folded ? 1 : input_->shape[axis]);
    }
  }

  [[nodiscard]] const Node* input() const { return input_; }
  /// Of the elements that fold into each result.
  [[nodiscard]] Index count() const { return count_; }
  [[nodiscard]] bool skips_nan() const { return reduction_.skip_nan; }
  void set_ddof(double ddof) { reduction_.ddof = ddof; }

  /// The fold of `x`, which stands in for the input, rounded once to `dtype`. Without elements
  /// it is `empty`.
  [[nodiscard]] const Node* of(const Node* x, DType dtype, const Value& empty) const {
    if (count_ == 0) return filled(graph_, empty, dtype, shape_);
    if (is_narrow(x->dtype)) x = cast(graph_, x, DType::float32);
    return cast(graph_, reduce(graph_, x, reduction_, folded_dtype(x->dtype, dtype)), dtype);
  }

 private:
  /// What `reduce` can give on the way from `input` to `result`.
  [[nodiscard]] DType folded_dtype(DType input, DType result) const {
    if (reduction_.fold == Fold::min || reduction_.fold == Fold::max) return input;
    if (reduction_.fold == Fold::argmin || reduction_.fold == Fold::argmax) return result;
    if (is_narrow(result)) return DType::float64;
    return is_inexact(result) ? result : input;
  }

  Graph& graph_;
  const Node* input_;
  Reduction reduction_;
  Shape shape_;
  Index count_ = 1;
};

/// Integers add and multiply in 64 bits.
DType widened(DType dtype) {
  if (is_inexact(dtype)) return dtype;
  return kind_of(dtype) == Kind::unsigned_integer ? DType::uint64 : DType::int64;
}

DType averaged(DType dtype) { return is_inexact(dtype) ? dtype : DType::float64; }

/// The plain fold of a list of Python ints, as in prod(x.shape), or else null. It is done at once,
/// so that it can give a shape or an index.
const Node* known_fold(const Call& call, std::string_view ufunc) {
  const std::vector<Argument> items = call["a"].items();
  const auto is_int = [](const Value& item) { return item.is<Number>() && item.known_integer(); };
  if (items.empty() || items.size() > kMaxRank || !std::ranges::all_of(items, is_int) ||
      !call["axis"].is<None>() || call["keepdims"].flag() ||
      call.array("a")->dtype != DType::int64) {
    return nullptr;
  }
  const Node* result = to_array(call.graph, items.front());
  for (const Value& item : items | std::views::drop(1)) result = call.numpy(ufunc, {result, item});
  return result;
}

Value total(Fold fold, bool skip_nan, const Call& call) {
  const Node* known = known_fold(call, fold == Fold::sum ? "add" : "multiply");
  if (known != nullptr && call["dtype"].is<None>()) return known;
  const Folding folding(call, fold, false);
  const Node* x = folding.input();
  const int identity = fold == Fold::sum ? 0 : 1;
  if (skip_nan && is_inexact(x->dtype)) {
    x = call.numpy("where", {call.numpy("isnan", {x}), identity, x});
  }
  const DType dtype = call["dtype"].dtype_or(widened(x->dtype));
  if (!call["dtype"].is<None>()) x = cast(call.graph, x, dtype);
  return folding.of(cast(call.graph, x, widened(dtype)), dtype, identity);
}

/// The dtype in which a mean or variance takes its elements.
DType statistic_dtype(const Call& call, DType input) {
  const DType dtype = call["dtype"].dtype_or(averaged(input));
  if (kind_of(dtype) < kind_of(averaged(input))) {
    refuse("{}() of {} does not support dtype={}", call.name(), name_of(input), name_of(dtype));
  }
  return dtype;
}

Value mean(bool skip_nan, const Call& call) {
  const Folding folding(call, Fold::mean, skip_nan);
  const DType dtype = statistic_dtype(call, folding.input()->dtype);
  const Value empty = is_complex(dtype) ? Number{std::complex(kNaN, kNaN)} : Number{kNaN};
  return folding.of(cast(call.graph, folding.input(), dtype), dtype, empty);
}

Value spread(bool takes_root, bool skip_nan, const Call& call) {
  Folding folding(call, Fold::variance, skip_nan);
  const bool is_corrected = !call["correction"].is<None>();
  if (is_corrected && call["ddof"].real() != 0) refuse("give ddof or correction, not both");
  folding.set_ddof(call[is_corrected ? "correction" : "ddof"].real());
  const Node* x = cast(call.graph, folding.input(), statistic_dtype(call, folding.input()->dtype));
  const DType dtype = real_dtype(x->dtype);
  const Node* result = takes_root ? call.numpy("sqrt", {folding.of(x, DType::float64, kNaN)})
                                  : folding.of(x, dtype, kNaN);
  return cast(call.graph, result, call["dtype"].dtype_or(dtype));
}

Folding nonempty_folding(const Call& call, Fold fold, bool skip_nan) {
  Folding folding(call, fold, skip_nan);
  if (folding.count() == 0) {
    refuse("{}() has no value over an empty axis of shape {}", call.name(),
           to_string(folding.input()->shape));
  }
  return folding;
}

const Node* extreme(Fold fold, bool skip_nan, const Call& call) {
  if (const Node* known = known_fold(call, fold == Fold::min ? "minimum" : "maximum")) return known;
  const Folding folding = nonempty_folding(call, fold, skip_nan);
  return folding.of(folding.input(), folding.input()->dtype, None{});
}

Value place_of_extreme(Fold fold, bool skip_nan, const Call& call) {
  if (call["axis"].is<Sequence>()) call["axis"].must_be("an integer or None");
  const Folding folding = nonempty_folding(call, fold, skip_nan);
  const Node* place = folding.of(folding.input(), DType::int64, None{});
  if (!folding.skips_nan()) return place;
  return call.graph.require(place, call.numpy("greater_equal", {place, 0}),
                            "nanargmin or nanargmax met a slice that is all NaN");
}

Value peak_to_peak(const Call& call) {
  return call.numpy("subtract", {extreme(Fold::max, false, call), extreme(Fold::min, false, call)});
}

/// A fold of whether each element is nonzero.
Value truth(Fold fold, DType dtype, const Call& call) {
  const Folding folding(call, fold, false);
  const Node* truths = cast(call.graph, folding.input(), DType::boolean);
  return folding.of(cast(call.graph, truths, dtype), dtype, fold == Fold::min ? 1 : 0);
}

Value allclose(const Call& call) {
  std::vector<Value> arguments;
  for (const char* name : {"a", "b", "rtol", "atol", "equal_nan"}) {
    arguments.push_back(call[name].value());
  }
  return call.numpy("all", {call.numpy("isclose", arguments)});
}

void define_with_method(Catalog& catalog, const std::string& name, std::string_view parameters,
                        Function::Body body) {
  catalog.define("numpy." + name, parameters, std::move(body));
  catalog.alias("ndarray." + name, "numpy." + name);
}

/// The function, its method and its nan form.
void define_forms(Catalog& catalog, const std::string& name, std::string_view parameters,
                  const std::function<Value(bool skip_nan, const Call&)>& body) {
  define_with_method(catalog, name, parameters, std::bind_front(body, false));
  catalog.define("numpy.nan" + name, parameters, std::bind_front(body, true));
}

constexpr std::string_view kTotal =
    "a, axis=None, dtype=None, !out=None, keepdims=False, !initial=None, !where=True";
constexpr std::string_view kMean =
    "a, axis=None, dtype=None, !out=None, keepdims=False, *, !where=True";
constexpr std::string_view kSpread =
    "a, axis=None, dtype=None, !out=None, ddof=0, keepdims=False, *, !where=True, !mean=None, "
    "correction=None";
constexpr std::string_view kExtreme =
    "a, axis=None, !out=None, keepdims=False, !initial=None, !where=True";
constexpr std::string_view kPlace = "a, axis=None, !out=None, *, keepdims=False";
constexpr std::string_view kTruth = "a, axis=None, !out=None, keepdims=False, *, !where=True";

}  // namespace

void add_reductions(Catalog& catalog) {
  catalog.begin_section("Reductions");
  define_forms(catalog, "sum", kTotal, std::bind_front(total, Fold::sum));
  define_forms(catalog, "prod", kTotal, std::bind_front(total, Fold::product));
  define_forms(catalog, "mean", kMean, mean);
  define_forms(catalog, "var", kSpread, std::bind_front(spread, false));
  define_forms(catalog, "std", kSpread, std::bind_front(spread, true));
  define_forms(catalog, "min", kExtreme, std::bind_front(extreme, Fold::min));
  define_forms(catalog, "max", kExtreme, std::bind_front(extreme, Fold::max));
  define_forms(catalog, "argmin", kPlace, std::bind_front(place_of_extreme, Fold::argmin));
  define_forms(catalog, "argmax", kPlace, std::bind_front(place_of_extreme, Fold::argmax));
  define_with_method(catalog, "any", kTruth, std::bind_front(truth, Fold::max, DType::boolean));
  define_with_method(catalog, "all", kTruth, std::bind_front(truth, Fold::min, DType::boolean));
  catalog.alias("numpy.amin", "numpy.min");
  catalog.alias("numpy.amax", "numpy.max");
  catalog.define("numpy.count_nonzero", "a, axis=None, *, keepdims=False",
                 std::bind_front(truth, Fold::sum, DType::int64));
  catalog.define("numpy.ptp", "a, axis=None, !out=None, keepdims=False", peak_to_peak);
  catalog.define("numpy.allclose", "a, b, rtol=1e-05, atol=1e-08, equal_nan=False", allclose);
}

}  // namespace headrace

#include <algorithm>
#include <limits>

#include "core/expr/promotion.hpp"
#include "core/expr/refusal.hpp"
#include "kernels/scalar/convert.hpp"
#include "kernels/shape/known.hpp"
#include "kernels/statistics/functions.hpp"
#include "kernels/statistics/selection.hpp"

namespace headrace {
namespace {

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

/// The lines of a call's argument `a`, and how its results are laid out. Until `finished`, those
/// are [quantile, across the lines...].
class Ranking {
 public:
  Ranking(const Call& call, bool skips_nan)
      : call_(&call),
        input_(call.array("a")),
        axes_(call["axis"].axes(input_->rank())),
        lines_(arranged()),
        skips_nan_(skips_nan) {}

  [[nodiscard]] const Lines& lines() const { return lines_; }
  [[nodiscard]] DType dtype() const { return input_->dtype; }

  /// A scalar or an array of quantiles, or something of each line, with the rank of the results.
  [[nodiscard]] const Node* of_quantiles(const Node* q) const {
    Shape shape(lines_.across().size() + 1, 1);
    shape[0] = volume(q->shape);
    return call_->graph.reshape(q, shape);
  }
  [[nodiscard]] const Node* of_lines(const Node* node) const {
    Shape shape = node->shape;
    shape.insert(shape.begin(), lines_.across().size() + 1 - shape.size(), 1);
    return call_->graph.reshape(node, shape);
  }

  /// The rank of each line's last element that counts.
  [[nodiscard]] const Node* last_rank(const Selection& selection) const {
    const Node* count = skips_nan_ ? selection.numbers() : to_array(call_->graph, lines_.length());
    return of_lines(call_->numpy("maximum", {call_->numpy("subtract", {count, 1}), 0}));
  }

  /// NaN for each line that has too few numbers.
  [[nodiscard]] const Node* spoiled(const Node* results, const Selection& selection) const {
    if (!is_inexact(dtype())) return results;
    const Index needed = skips_nan_ ? 1 : lines_.length();
    return call_->numpy("where",
                        {call_->numpy("less", {selection.numbers(), needed}), kNaN, results});
  }

  /// With the input's axes in their own order, behind those of `shape`.
  [[nodiscard]] const Node* finished(const Node* results, Shape shape) const {
    AxisOrder order{0};
    for (Axis at = 0; at < lines_.order.size(); ++at) {
      if (!lines_.axes.holds(at)) order.push_back(lines_.order[at] + 1);
    }
    for (Axis axis = 0; axis < input_->rank(); ++axis) {
      const bool is_kept = std::ranges::count(axes_, axis) == 0;
      if (is_kept || (*call_)["keepdims"].flag()) {
        shape.push_back(is_kept ? input_->shape[axis] : 1);
      }
    }
    return call_->graph.reshape(call_->graph.transpose(results, ascending_order(order)), shape);
  }

  /// What NumPy gives where there are no elements: the mean of nothing.
  [[nodiscard]] const Node* of_nothing() const {
    return call_->numpy(
        "mean", {input_, (*call_)["axis"].value(), None{}, None{}, (*call_)["keepdims"].value()});
  }

 private:
  [[nodiscard]] Lines arranged() const {
    Graph& graph = call_->graph;
    if (axes_.size() < input_->rank()) return lines_along(graph, input_, axes_);
    const Node* original = graph.unshuffled(input_);
    return lines_along(graph, original, c_order(original->rank()));
  }

  const Call* call_;
  const Node* input_;
  std::vector<Axis> axes_;
  Lines lines_;
  bool skips_nan_;
};

Value median(bool skips_nan, const Call& call) {
  const Ranking ranking(call, skips_nan);
  if (volume(ranking.lines().array->shape) == 0) return ranking.of_nothing();
  const Selection selection(call, ranking.lines(), 2);
  const Node* last = ranking.last_rank(selection);
  const Node* lower = call.numpy("right_shift", {last, 1});
  const Node* upper = call.numpy("subtract", {last, lower});
  const std::vector<const Node*> middle = selection.at({lower, upper});

  const DType dtype = is_inexact(ranking.dtype()) ? ranking.dtype() : DType::float64;
  const DType wide = is_narrow(dtype) ? DType::float32 : dtype;
  const Node* a = cast(call.graph, middle[0], wide);
  const Node* sum = call.numpy("add", {a, cast(call.graph, middle[1], wide)});
  const Node* mean =
      call.numpy("where", {call.numpy("equal", {lower, upper}), a, call.numpy("divide", {sum, 2})});
  return ranking.finished(ranking.spoiled(cast(call.graph, mean, dtype), selection), {});
}

/// The argument `q`, from 0 to 1.
const Node* fractions_of(const Call& call, bool in_percent) {
  const Node* q = call.array("q");
  if (is_complex(q->dtype) || q->rank() > 2) call["q"].must_be("a real number or a list of them");
  if (in_percent) q = call.numpy("divide", {q, 100});
  const char* reason = in_percent ? "percentiles must be in the range [0, 100]"
                                  : "quantiles must be in the range [0, 1]";
  if (const auto known = known_values(q)) {
    if (!std::ranges::all_of(*known, [](double x) { return x >= 0 && x <= 1; }))
      refuse("{}", reason);
    return q;
  }
  const Node* safe = call.numpy("fmin", {call.numpy("fmax", {q, 0}), 1});
  return call.graph.require(safe, call.numpy("equal", {safe, q}), reason);
}

/// The function that rounds a place to a rank, for the methods that do not interpolate.
const char* rounding_of(const Argument& method) {
  if (method.text() == "lower") return "floor";
  if (method.text() == "higher") return "ceil";
  if (method.text() == "nearest") return "rint";
  if (method.text() != "linear" && method.text() != "midpoint") {
    method.must_be("'linear', 'lower', 'higher', 'nearest' or 'midpoint'");
  }
  return nullptr;
}

/// From the nearer end, as NumPy does. A weak `t` takes the dtype of floating ends.
const Node* interpolated(const Call& call, const Node* a, const Node* b, const Node* t,
                         bool is_weak) {
  if (a->dtype == DType::boolean) {
    refuse("{}() cannot interpolate between bools; cast them, or give a method such as 'nearest'",
           call.name());
  }
  const DType dtype = is_weak && is_inexact(a->dtype) ? a->dtype : t->dtype;
  const auto part = [&](const Node* share) {
    return call.numpy("multiply", {call.numpy("subtract", {b, a}), cast(call.graph, share, dtype)});
  };
  return call.numpy("where", {call.numpy("less", {t, 0.5}), call.numpy("add", {a, part(t)}),
                              call.numpy("subtract", {b, part(call.numpy("subtract", {1, t}))})});
}

Value quantile(bool in_percent, bool skips_nan, const Call& call) {
  Graph& graph = call.graph;
  const Ranking ranking(call, skips_nan);
  if (is_complex(ranking.dtype())) call["a"].must_be("an array of real numbers");
  const Node* q = fractions_of(call, in_percent);
  const char* rounding = rounding_of(call["method"]);
  const bool is_midpoint = call["method"].text() == "midpoint";
  if (!is_inexact(q->dtype) && !is_midpoint) rounding = "floor";
  if (skips_nan && volume(ranking.lines().array->shape) == 0) return ranking.of_nothing();
  if (ranking.lines().length() == 0) refuse("{}() has no value over an empty axis", call.name());

  const Selection selection(call, ranking.lines(), volume(q->shape) * (rounding ? 1 : 2));
  const Node* last = ranking.last_rank(selection);
  const DType dtype = is_inexact(q->dtype) ? q->dtype : DType::float64;
  const Node* place = call.numpy("multiply", {cast(graph, last, dtype), ranking.of_quantiles(q)});
  const auto rank_at = [&](const Node* whole) {
    return call.numpy("minimum", {cast(graph, whole, DType::int64), last});
  };

  const Node* results = nullptr;
  if (rounding != nullptr) {
    results = selection.at({rank_at(call.numpy(rounding, {place}))}).front();
  } else {
    const Node* below = call.numpy("floor", {place});
    const auto ends = selection.at({rank_at(below), rank_at(call.numpy("add", {below, 1}))});
    const Node* t = call.numpy("subtract", {place, below});
    if (is_midpoint) t = call.numpy("divide", {call.numpy("ceil", {t}), 2});
    results = interpolated(call, ends[0], ends[1], t, call["q"].is_weak());
  }
  return ranking.finished(ranking.spoiled(results, selection), q->shape);
}

}  // namespace

void add_quantiles(Catalog& catalog) {
  // Nothing is ever overwritten, which `overwrite_input` allows but does not promise.
  constexpr std::string_view kMedian =
      "a, axis=None, !out=None, overwrite_input=False, keepdims=False";
  constexpr std::string_view kQuantile =
      "a, q, axis=None, !out=None, overwrite_input=False, method='linear', keepdims=False, *, "
      "!weights=None";
  catalog.begin_section(
      "Medians and quantiles",
      "These are exact, with NumPy's interpolation. `method` is `linear`, `lower`, `higher`, "
      "`nearest` or `midpoint`.\n\n"
      "Lines of up to 128 KiB, such as the pixels of a stack along `axis=0`, are sorted on the "
      "device in one pass. Longer ones, and whole arrays, may be of any size: each pass counts up "
      "to 16 bits of their values, and no copy is made, unless storing a costly result, such as a "
      "filter's, is quicker than computing it for each pass. From 8 MiB up, a line takes one pass "
      "for 8- and 16-bit dtypes, two or three for 32-bit, and four to six for 64-bit. A shorter "
      "one may take a pass for each byte, and any that fits in a tile takes one.\n\n"
      "All the `q` of a call share those passes, but dozens of them can add to their number. Each "
      "needs 32 KiB of line, and past 128 of them 1 MiB. With more `q` than that, a line may be "
      "sorted instead, and must then fit on the device, as a complex one always must.");
  for (const bool skips_nan : {false, true}) {
    const std::string prefix = skips_nan ? "numpy.nan" : "numpy.";
    catalog.define(prefix + "median", kMedian, std::bind_front(median, skips_nan));
    catalog.define(prefix + "percentile", kQuantile, std::bind_front(quantile, true, skips_nan));
    catalog.define(prefix + "quantile", kQuantile, std::bind_front(quantile, false, skips_nan));
  }
}

}  // namespace headrace

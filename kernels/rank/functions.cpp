#include "kernels/rank/functions.hpp"

#include <algorithm>

#include "core/expr/promotion.hpp"
#include "core/expr/refusal.hpp"
#include "kernels/rank/binary.hpp"
#include "kernels/rank/request.hpp"
#include "kernels/scalar/convert.hpp"

namespace headrace::ranking {
namespace {

DType output_dtype(const Call& call, const Node* input) {
  const DType dtype = call["output"].dtype_or(input->dtype);
  if (is_complex(dtype)) call["output"].must_be("real");
  return dtype;
}

/// Refuses a footprint of fewer than `least` elements, or fails the job if only a file can tell.
void require_elements(const Call& call, Request& request, Index least, const char* reason) {
  if (request.footprint == nullptr) return;
  if (request.count) {
    if (*request.count < least) refuse("{}", reason);
    return;
  }
  const Node* holds = call.numpy("greater_equal", {call.numpy("sum", {request.footprint}), least});
  request.footprint = call.graph.require(
      request.footprint, call.graph.broadcast(holds, request.footprint->shape), reason);
}

const Node* extreme(const Call& call, const Node* x, Request request, Extreme which, DType dtype) {
  Graph& graph = call.graph;
  require_elements(call, request, 1, "the footprint is all false");
  if (request.is_flat_box()) {
    // SciPy's separable filters bring a constant to the output without the input's dtype.
    const bool has_constant =
        std::ranges::count(request.along, Border::constant, &WindowAxis::border) > 0;
    if (has_constant && request.outside != 0) x = cast(graph, x, promote(x->dtype, dtype));
    return cast(graph, extreme_filter(graph, x, request.by_axes(x->rank()), which), dtype);
  }
  const Window window = request.by_footprint(graph, x->rank());
  if (request.heights == nullptr)
    return cast(graph, extreme_filter(graph, x, window, which), dtype);
  x = extreme_filter(graph, cast(graph, x, DType::float64), window, which);
  if (dtype == DType::boolean) x = call.numpy("maximum", {x, 0});
  return cast(graph, is_inexact(dtype) ? x : call.numpy("rint", {x}), dtype);
}

Value ranked(const Call& call, Rank rank) {
  static constexpr const char* kReason = "the footprint has too few elements for the rank";
  const Node* x = real_input(call);
  Request request = Request::grey(call, x);
  const Index least = rank.offset < 0 ? -rank.offset : rank.offset + 1;
  require_elements(call, request, least, kReason);
  const Window window = request.by_footprint(call.graph, x->rank());
  std::optional<Index> count = request.count;
  if (request.footprint == nullptr) {
    count = 1;
    for (const WindowAxis& axis : window.axes) *count *= axis.size;
    if (*count < least) refuse("{}", kReason);
  }
  if (count && rank.among(*count) == 0) {
    x = extreme_filter(call.graph, x, window, Extreme::least);
  } else if (count && rank.among(*count) == *count - 1) {
    x = extreme_filter(call.graph, x, window, Extreme::greatest);
  } else {
    x = rank_filter(call.graph, x, window, rank);
  }
  return cast(call.graph, x, output_dtype(call, x));
}

Value by_rank(const Call& call) {
  return ranked(call, {.offset = std::clamp(call["rank"].integer(), -kMaxElements, kMaxElements)});
}

Value by_percentile(const Call& call) {
  const double percent = call["percentile"].real();
  if (!(percent >= -100 && percent <= 100)) call["percentile"].must_be("from -100 to 100");
  return ranked(call, {.percent = percent < 0 ? percent + 100 : percent});
}

enum class Stage : std::uint8_t { minimum, maximum, dilation };

/// Only the last stage gives the dtype of `output`.
const Node* in_stages(const Call& call, const std::vector<Stage>& stages) {
  const Node* x = real_input(call);
  const Request request = Request::grey(call, x);
  for (const Stage& stage : stages) {
    x = extreme(call, x, stage == Stage::dilation ? request.mirrored(call) : request,
                stage == Stage::minimum ? Extreme::least : Extreme::greatest,
                &stage == &stages.back() ? output_dtype(call, x) : x->dtype);
  }
  return x;
}

Function::Body staged(std::vector<Stage> stages) {
  return [stages = std::move(stages)](const Call& call) { return in_stages(call, stages); };
}

/// What the first stages give, less what the second do. No stages give the input.
Function::Body difference(std::vector<Stage> first, std::vector<Stage> second) {
  return [first = std::move(first), second = std::move(second)](const Call& call) {
    const Node* a = in_stages(call, first);
    const Node* b = in_stages(call, second);
    return call.numpy(a->dtype == DType::boolean ? "not_equal" : "subtract", {a, b});
  };
}

void add_grey_filters(Catalog& catalog) {
  const auto define = [&](const std::string& name, const std::string& parameters,
                          Function::Body body, std::string note = {}) {
    catalog.define("scipy.ndimage." + name, "input, " + parameters, std::move(body),
                   std::move(note));
  };
  const std::string borders = "output=None, mode='reflect', cval=0.0, origin=0";
  const std::string flat = "size=None, footprint=None, " + borders + ", *, axes=None";
  define(
      "median_filter", flat, [](const Call& call) { return ranked(call, {.percent = 50}); },
      "Quickest up to 128 elements (81 for 64-bit dtypes), in a footprint that is not read "
      "from a file. The holes in a 1-D footprint count, which SciPy 1.17 overlooks.");
  define("rank_filter", "rank, " + flat, by_rank);
  define("percentile_filter", "percentile, " + flat, by_percentile);

  using enum Stage;
  define("minimum_filter", flat, staged({minimum}),
         "The time for a box grows with the logarithm of its sides.");
  define("maximum_filter", flat, staged({maximum}));
  define("minimum_filter1d", "size, axis=-1, " + borders, staged({minimum}));
  define("maximum_filter1d", "size, axis=-1, " + borders, staged({maximum}));

  const std::string shapes = "size=None, footprint=None, structure=None, ";
  const std::string grey = shapes + borders + ", *, axes=None";
  define("grey_erosion", grey, staged({minimum}),
         "With a `structure`, it computes in float64, rounds once and saturates.");
  define("grey_dilation", grey, staged({dilation}));
  define("grey_opening", grey, staged({minimum, dilation}));
  define("grey_closing", grey, staged({dilation, minimum}));

  const std::string no_output = shapes + "!" + borders + ", *, axes=None";
  define("morphological_gradient", no_output, difference({dilation}, {minimum}));
  define("white_tophat", no_output, difference({}, {minimum, dilation}));
  define("black_tophat", no_output, difference({dilation, minimum}, {}));
}

}  // namespace
}  // namespace headrace::ranking

namespace headrace {

void add_rank_filters(Catalog& catalog) {
  catalog.begin_section(
      "Rank filters and morphology",
      "These take any real dtype and are exact, also for 64-bit integers. A window that holds a "
      "NaN gives NaN, and `-0.0` ranks below `0.0`. `cval` is cast to the input's dtype, and "
      "saturates. A footprint or structure is a list, an expression or an input, of at most 2²⁴ "
      "elements; a `size` given beside it must agree with it. `mode` may differ by axis.");
  ranking::add_grey_filters(catalog);
  ranking::add_binary_morphology(catalog);
}

}  // namespace headrace

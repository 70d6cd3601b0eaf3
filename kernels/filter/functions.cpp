#include "kernels/filter/functions.hpp"

#include <algorithm>

#include "core/expr/call.hpp"
#include "core/expr/promotion.hpp"
#include "core/expr/refusal.hpp"
#include "kernels/filter/arguments.hpp"
#include "kernels/filter/window_sum.hpp"
#include "kernels/scalar/convert.hpp"

namespace headrace {
namespace {

constexpr Index kMaxWindow = Index{1} << 24;

/// The windows that change anything, in the order in which they apply.
std::vector<WindowSum> windows_of(const Call& call, const std::vector<Axis>& axes) {
  const auto sizes = per_axis(call["size"], axes.size());
  const auto origins = per_axis(call["origin"], axes.size());
  const auto modes = per_axis(call["mode"], axes.size());
  std::vector<WindowSum> windows;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Index size = sizes[i].integer();
    const Index origin = origins[i].integer();
    const Border border = border_of(modes[i]);
    if (size < 1 || size > kMaxWindow) sizes[i].must_be(fmt::format("from 1 to {}", kMaxWindow));
    if (size == 1) continue;
    const Index half = size / 2;
    if (origin < -half || origin >= size - half) {
      origins[i].must_be(
          fmt::format("from {} to {} for a size of {}", -half, size - half - 1, size));
    }
    windows.push_back({axes[i], half + origin, size - half - origin - 1, border});
  }
  return windows;
}

double size_of(const WindowSum& window) {
  return static_cast<double>(window.before + window.after + 1);
}

/// Rounds to float32 or float64 after each axis, as SciPy does.
const Node* floating_means(Graph& graph, const Node* x, const std::vector<WindowSum>& windows,
                           double outside, DType dtype) {
  const DType between = promote(dtype, DType::float32);
  for (WindowSum window : windows) {
    window.outside = outside;
    window.divisor = size_of(window);
    x = cast(graph, x, promote(x->dtype, between));
    x = cast(graph, window_sum(graph, x, window), between);
  }
  return cast(graph, x, dtype);
}

/// Sums of integers are exact, so dividing only once puts a tie exactly on the half.
const Node* rounded_means(const Call& call, const Node* x, const std::vector<WindowSum>& windows,
                          double outside, DType dtype) {
  if (windows.empty() && x->dtype == dtype) return x;
  x = cast(call.graph, x, DType::float64);
  double count = 1;
  for (WindowSum window : windows) {
    window.outside = outside * count;
    x = window_sum(call.graph, x, window);
    count *= size_of(window);
  }
  return cast(call.graph, call.numpy("rint", {call.numpy("divide", {x, count})}), dtype);
}

Value uniform_filter(const Call& call) {
  const Node* x = call.array("input");
  const std::vector<WindowSum> windows =
      windows_of(call, call.has("axes") ? call["axes"].axes(x->rank())
                                        : std::vector{call["axis"].axis(x->rank())});
  const DType dtype = call["output"].dtype_or(x->dtype);
  if (is_complex(dtype) != is_complex(x->dtype)) {
    call["output"].must_be(is_complex(dtype) ? "real for a real input"
                                             : "complex for a complex input");
  }
  const Argument& cval = call["cval"];
  const bool is_complex_cval = is_complex(dtype) && cval.is<Number>();
  const std::complex<double> outside =
      is_complex_cval ? complex_of(*cval.as<Number>()) : cval.real();
  if (volume(x->shape) == 0) return cast(call.graph, x, dtype);
  if (!is_inexact(dtype)) return rounded_means(call, x, windows, outside.real(), dtype);
  const auto filtered = [&](const char* part, double part_outside) {
    return floating_means(call.graph, call.numpy(part, {x}), windows, part_outside,
                          real_dtype(dtype));
  };
  const Node* re = filtered("real", outside.real());
  return is_complex(dtype) ? complex_from(call.graph, re, filtered("imag", outside.imag())) : re;
}

}  // namespace

void add_filters(Catalog& catalog) {
  catalog.define("scipy.ndimage.uniform_filter",
                 "input, size=3, output=None, mode='reflect', cval=0.0, origin=0, *, axes=None",
                 uniform_filter);
  catalog.define("scipy.ndimage.uniform_filter1d",
                 "input, size, axis=-1, output=None, mode='reflect', cval=0.0, origin=0",
                 uniform_filter);
}

}  // namespace headrace

#include "kernels/filter/functions.hpp"

#include <fmt/core.h>

#include "kernels/filter/arguments.hpp"
#include "kernels/filter/correlation.hpp"
#include "kernels/filter/gaussian.hpp"
#include "kernels/filter/separable.hpp"

namespace headrace::linear {
namespace {

constexpr Index kLongestBox = Index{1} << 24;

Value uniform_filter(const Call& call) {
  const Request request(call);
  const std::vector<Axis> axes = filtered_axes(call, request.input->rank());
  const auto sizes = per_axis(call["size"], axes.size());
  const auto origins = per_axis(call["origin"], axes.size());
  const auto modes = per_axis(call["mode"], axes.size());
  std::vector<Window> windows;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Index size = sizes[i].integer();
    const Border border = border_of(modes[i]);
    if (size < 1 || size > kLongestBox) sizes[i].must_be(fmt::format("from 1 to {}", kLongestBox));
    if (size > 1) windows.push_back(window_of(axes[i], size, origins[i], border));
  }
  return box_filter(request, windows);
}

/// A central difference along one axis, and then `smoothing` along each of the others.
Value edge_filter(const Call& call, const std::vector<double>& smoothing) {
  const Request request(call);
  const std::size_t rank = request.input->rank();
  const Axis across = call["axis"].axis(rank);
  const auto modes = per_axis(call["mode"], rank);
  std::vector<Window> windows{{across, 3, 1, border_of(modes[across])}};
  for (Axis axis = 0; axis < rank; ++axis) {
    if (axis != across) windows.push_back({axis, 3, 1, border_of(modes[axis])});
  }
  std::vector weights(rank, smoothing);
  weights[0] = {-1, 0, 1};
  return separable_filter(request, windows, weights);
}

Value sobel(const Call& call) { return edge_filter(call, {1, 2, 1}); }
Value prewitt(const Call& call) { return edge_filter(call, {1, 1, 1}); }

constexpr const char* kIntroduction =
    R"(The modes are `reflect` (or `grid-mirror`), `mirror`, `nearest`, `wrap` (or `grid-wrap`) and
`constant` (or `grid-constant`). `output` is a dtype, and is complex exactly if the input or the
weights are.

A filter works in float32 if its result is float32, complex64 or a 16-bit float, its input fits
float32, and no sum has more than 1,024 terms. (SciPy sums in float64 and rounds after each axis, so
the last few bits differ.) Otherwise it works in float64. An integer result is rounded once, to
nearest, and saturates; for a derivative of unsigned integers, give `output=float32`. A NaN reaches
only the results whose windows hold it.)";

}  // namespace
}  // namespace headrace::linear

namespace headrace {

void add_filters(Catalog& catalog) {
  catalog.begin_section("Linear filters", linear::kIntroduction);
  const auto define = [&](const std::string& name, std::string_view parameters,
                          Value (*body)(const Call&), std::string note = {}) {
    catalog.define("scipy.ndimage." + name, parameters, body, std::move(note));
  };
  define("gaussian_filter",
         "input, sigma, order=0, output=None, mode='reflect', cval=0.0, truncate=4.0, *, "
         "radius=None, axes=None",
         linear::gaussian_filter, "The radius is at most 2¹⁸, and `order` at most 32.");
  define("gaussian_filter1d",
         "input, sigma, axis=-1, order=0, output=None, mode='reflect', cval=0.0, truncate=4.0, *, "
         "radius=None",
         linear::gaussian_filter);
  constexpr std::string_view kOfDerivatives =
      "input, sigma, output=None, mode='reflect', cval=0.0, *, axes=None, truncate=4.0, "
      "radius=None";
  define("gaussian_laplace", kOfDerivatives, linear::gaussian_laplace);
  define("gaussian_gradient_magnitude", kOfDerivatives, linear::gaussian_gradient_magnitude,
         "As in SciPy, `axes` chooses the derivatives, but `sigma` smooths along every axis.");

  define("uniform_filter",
         "input, size=3, output=None, mode='reflect', cval=0.0, origin=0, *, axes=None",
         linear::uniform_filter,
         "Sums as in float64. `size` is from 1 to 2²⁴; a long window takes no longer than one of a "
         "few hundred.");
  define("uniform_filter1d",
         "input, size, axis=-1, output=None, mode='reflect', cval=0.0, origin=0",
         linear::uniform_filter);

  constexpr std::string_view kOfEdges = "input, axis=-1, output=None, mode='reflect', cval=0.0";
  define("sobel", kOfEdges, linear::sobel);
  define("prewitt", kOfEdges, linear::prewitt);
  define("laplace", "input, output=None, mode='reflect', cval=0.0, *, axes=None", linear::laplace,
         "Sums in float64.");

  constexpr std::string_view kOfWeights =
      "input, weights, output=None, mode='reflect', cval=0.0, origin=0, *, axes=None";
  define(
      "correlate", kOfWeights, linear::correlate,
      "`weights` is any array of up to 2²⁴ elements: a list, an input, or computed. As in SciPy, "
      "a weight that is NaN, or within 2⁻⁵² of 0, is no part of the window.");
  define("convolve", kOfWeights, linear::convolve,
         "As `correlate`. The bare names are ndimage's; `np.convolve` and `np.correlate` are "
         "refused.");
  constexpr std::string_view kOfLine =
      "input, weights, axis=-1, output=None, mode='reflect', cval=0.0, origin=0";
  define("correlate1d", kOfLine, linear::correlate1d,
         "Every weight is part of the window, so a NaN under a 0 gives NaN.");
  define("convolve1d", kOfLine, linear::convolve1d);
}

}  // namespace headrace

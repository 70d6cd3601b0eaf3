#include "kernels/filter/correlation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "core/expr/promotion.hpp"
#include "core/expr/refusal.hpp"
#include "kernels/filter/arguments.hpp"
#include "kernels/filter/separable.hpp"
#include "kernels/scalar/convert.hpp"

namespace headrace::linear {
namespace {

constexpr Index kMostWeights = Index{1} << 24;

/// Weights with an axis for each window.
struct Correlation {
  Weighting weighting{};
  std::vector<Window> windows;
  const Node* weights = nullptr;
  bool sums_in_float64 = false;
};

/// Of a real input with real weights.
const Node* real_correlation(Request request, Correlation correlation) {
  Graph& graph = request.call->graph;
  auto& [weighting, windows, weights, sums_in_float64] = correlation;
  const AxisOrder back = request.follow_memory(windows);
  AxisOrder order = c_order(windows.size());
  std::ranges::sort(order, {}, [&](Axis i) { return correlation.windows[i].axis; });
  std::ranges::sort(windows, {}, &Window::axis);
  weights = graph.transpose(weights, order);
  // A window of 1 would keep its axis from merging with its neighbours, but one must remain.
  const Window last = windows.back();
  std::erase_if(windows, [](const Window& window) { return window.size == 1; });
  if (windows.empty()) windows = {last};

  const Node* input = unwidened(graph, request.input);
  const DType held = volume(weights->shape) > kMostFloat32Terms ? DType::float64 : request.held();
  const Stencil stencil{.weighting = weighting,
                        .windows = windows,
                        .outside = request.outside.real(),
                        .shape = input->shape,
                        .input = input->dtype,
                        .held = held,
                        .sum = sums_in_float64 ? DType::float64 : held,
                        .result = request.dtype};
  return graph.transpose(
      apply_stencil(graph, "correlate", stencil, input, cast(graph, weights, stencil.sum)), back);
}

/// SciPy's N-D filters leave out weights that are NaN, or no larger than float64's epsilon.
const Node* significant(const Call& call, const Node* weights) {
  weights = cast(call.graph, weights, DType::float64);
  const Node* counts =
      call.numpy("greater", {call.numpy("abs", {weights}), std::numeric_limits<double>::epsilon()});
  return call.numpy("where", {counts, weights, 0.0});
}

const Node* any_correlation(const Request& request, const Correlation& correlation) {
  const Call& call = *request.call;
  const auto with = [&](const Request& part, std::string_view weights_part) {
    Correlation real = correlation;
    real.weights = call.numpy(weights_part, {real.weights});
    if (real.weighting == Weighting::dense) real.weights = significant(call, real.weights);
    return real_correlation(part, real);
  };
  if (!is_complex(correlation.weights->dtype) || volume(request.input->shape) == 0) {
    return request.by_parts([&](const Request& part) { return with(part, "real"); });
  }
  const Request x = request.unrounded().part("real");
  const Node* re = with(x, "real");
  const Node* im = with(x, "imag");
  if (is_complex(request.input->dtype)) {
    const Request y = request.unrounded().part("imag");
    re = call.numpy("subtract", {re, with(y, "imag")});
    im = call.numpy("add", {im, with(y, "real")});
  }
  return request.rounded(complex_from(call.graph, re, im));
}

const Node* checked_weights(const Call& call, std::size_t rank) {
  const Node* weights = call.array("weights");
  if (weights->rank() != rank) {
    refuse("weights must have {} dimensions, one for each filtered axis, not {}", rank,
           weights->rank());
  }
  if (const Index count = volume(weights->shape); count < 1 || count > kMostWeights) {
    refuse("weights must have from 1 to {} elements, not {}", kMostWeights, count);
  }
  return weights;
}

/// As in SciPy, the weights' axes stand for the filtered axes in ascending order. So do the origins
/// if all axes are filtered; if not, they follow `axes`.
std::vector<Window> windows_of(const Call& call, const std::vector<Axis>& axes, std::size_t rank,
                               const Shape& sizes) {
  std::vector<Axis> ascending = axes;
  std::ranges::sort(ascending);
  const auto origins = per_axis(call["origin"], axes.size());
  const Border border = border_of(call["mode"]);
  std::vector<Window> windows;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::size_t given =
        axes.size() == rank ? i : std::ranges::find(axes, ascending[i]) - axes.begin();
    windows.push_back(window_of(ascending[i], sizes[i], origins[given], border));
  }
  return windows;
}

Value weighted_filter(const Call& call, Weighting weighting, bool is_convolution) {
  const std::size_t rank = call.array("input")->rank();
  const std::vector<Axis> axes = filtered_axes(call, rank);
  const Node* weights = checked_weights(call, axes.size());
  Request request(call, is_complex(weights->dtype));
  std::vector<Window> windows = windows_of(call, axes, rank, weights->shape);
  if (is_convolution) {
    weights = call.numpy("flip", {weights});
    for (Window& window : windows) window.before = window.size - 1 - window.before;
  } else if (is_complex(weights->dtype)) {
    weights = call.numpy("conj", {weights});
  }
  if (!axes.empty()) return any_correlation(request, {weighting, windows, weights});

  // One weight, on an axis that a scalar must first be given.
  const Shape shape = request.input->shape;
  if (rank == 0) request.input = call.graph.broadcast(request.input, {1});
  const Node* scaled =
      any_correlation(request, {weighting, {Window{}}, call.graph.broadcast(weights, {1})});
  return call.graph.reshape(scaled, shape);
}

/// The sum of [1, -2, 1] along each axis.
const Node* laplace_weights(Graph& graph, std::size_t rank) {
  const Shape shape(rank, 3);
  std::vector<std::byte> weights(volume(shape));
  const Index centre = volume(shape) / 2;
  weights[centre] = static_cast<std::byte>(-2 * static_cast<int>(rank));
  for (const Index stride : c_strides(shape)) {
    weights[centre - stride] = weights[centre + stride] = std::byte{1};
  }
  return graph.literal(DType::int8, shape, std::move(weights));
}

}  // namespace

Value correlate(const Call& call) { return weighted_filter(call, Weighting::dense, false); }
Value convolve(const Call& call) { return weighted_filter(call, Weighting::dense, true); }
Value correlate1d(const Call& call) { return weighted_filter(call, Weighting::separable, false); }
Value convolve1d(const Call& call) { return weighted_filter(call, Weighting::separable, true); }

Value laplace(const Call& call) {
  const Request request(call);
  const std::vector<Axis> axes = filtered_axes(call, request.input->rank());
  if (axes.empty()) return request.rounded(request.input);
  const auto modes = per_axis(call["mode"], axes.size());
  std::vector<Window> windows;
  windows.reserve(axes.size());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    windows.push_back({axes[i], 3, 1, border_of(modes[i])});
  }
  // The terms nearly cancel, so float32 would leave mostly its rounding errors.
  const Correlation cross{Weighting::dense, windows, laplace_weights(call.graph, axes.size()),
                          true};
  return request.by_parts([&](const Request& part) { return real_correlation(part, cross); });
}

}  // namespace headrace::linear

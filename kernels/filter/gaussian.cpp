#include "kernels/filter/gaussian.hpp"

#include <fmt/core.h>

#include <cmath>
#include <numeric>
#include <utility>

#include "core/expr/refusal.hpp"
#include "kernels/filter/arguments.hpp"
#include "kernels/filter/separable.hpp"

namespace headrace::linear {
namespace {

constexpr Index kMostRadius = Index{1} << 18;
constexpr Index kMostOrder = 32;
constexpr double kNegligibleSigma = 1e-15;

/// One axis's Gaussian, or a derivative of it.
struct Bell {
  Axis axis = 0;
  double sigma = 0;
  Index radius = 0;
  Index order = 0;
  Border border{};

  /// For a correlation, so mirrored: the derivative at -x is He(x / sigma) / sigma^order times the
  /// Gaussian, where He is the Hermite polynomial of that order.
  [[nodiscard]] std::vector<double> weights() const {
    const auto place = [this](std::size_t i) {
      return static_cast<double>(static_cast<Index>(i) - radius) / sigma;
    };
    std::vector<double> weights((2 * radius) + 1);
    for (std::size_t i = 0; i < weights.size(); ++i) {
      weights[i] = std::exp(-0.5 * place(i) * place(i));
    }
    const double scale =
        std::accumulate(weights.begin(), weights.end(), 0.0) * std::pow(sigma, order);
    for (std::size_t i = 0; i < weights.size(); ++i) {
      double lower = 0;
      double hermite = 1;
      for (Index n = 0; n < order; ++n) {
        lower = std::exchange(hermite, (place(i) * hermite) - (static_cast<double>(n) * lower));
      }
      weights[i] *= hermite / scale;
    }
    return weights;
  }
};

std::vector<double> sigmas_of(const Argument& sigma, std::size_t count) {
  std::vector<double> sigmas;
  for (const Argument& each : per_axis(sigma, count)) {
    sigmas.push_back(known_real(each));
    if (!std::isfinite(sigmas.back())) refuse("sigma must be finite, not {}", sigmas.back());
  }
  return sigmas;
}

Index radius_of(const Call& call, const Argument& radius, double sigma) {
  if (!radius.is<None>()) {
    const Index given = radius.integer();
    if (given < 0 || given > kMostRadius) radius.must_be(fmt::format("from 0 to {}", kMostRadius));
    return given;
  }
  const double reach = std::trunc((known_real(call["truncate"]) * sigma) + 0.5);
  if (std::isnan(reach) || reach < 0 || reach > kMostRadius) {
    refuse("truncate * sigma must be from 0 to {}, not {}", kMostRadius, reach);
  }
  return static_cast<Index>(reach);
}

/// Without their orders and borders.
std::vector<Bell> bells_of(const Call& call, const std::vector<Axis>& axes,
                           const std::vector<double>& sigmas) {
  const auto radii = per_axis(call["radius"], axes.size());
  std::vector<Bell> bells;
  bells.reserve(axes.size());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const bool counts = sigmas[i] > kNegligibleSigma;
    bells.push_back({axes[i], sigmas[i], counts ? radius_of(call, radii[i], sigmas[i]) : 0});
  }
  return bells;
}

const Node* filter_with(const Request& request, const std::vector<Bell>& bells) {
  std::vector<Window> windows;
  std::vector<std::vector<double>> weights;
  for (const Bell& bell : bells) {
    if (bell.sigma <= kNegligibleSigma || (bell.radius == 0 && bell.order == 0)) continue;
    windows.push_back({bell.axis, (2 * bell.radius) + 1, bell.radius, bell.border});
    weights.push_back(bell.weights());
  }
  return separable_filter(request, windows, weights);
}

/// The sum, over `axes`, of the derivative of `order` along each, or of its square. As in SciPy, an
/// axis's mode is that of its whole term.
const Node* sum_of_derivatives(const Request& request, const std::vector<Axis>& axes,
                               const std::vector<double>& sigmas, Index order, bool squared) {
  const Call& call = *request.call;
  std::vector<Bell> bells = bells_of(call, c_order(sigmas.size()), sigmas);
  const auto modes = per_axis(call["mode"], axes.size());
  const Node* sum = nullptr;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    for (Bell& bell : bells) {
      bell.order = bell.axis == axes[i] ? order : 0;
      bell.border = border_of(modes[i]);
    }
    const Node* term = filter_with(request.unrounded(), bells);
    if (squared) term = call.numpy("multiply", {term, term});
    sum = sum == nullptr ? term : call.numpy("add", {sum, term});
  }
  return sum;
}

}  // namespace

Value gaussian_filter(const Call& call) {
  const Request request(call);
  const std::vector<Axis> axes = filtered_axes(call, request.input->rank());
  const std::vector<double> sigmas = sigmas_of(call["sigma"], axes.size());
  if (call.has("axis") && sigmas[0] <= kNegligibleSigma) call["sigma"].must_be("positive");
  const auto orders = per_axis(call["order"], axes.size());
  const auto modes = per_axis(call["mode"], axes.size());
  std::vector<Bell> bells = bells_of(call, axes, sigmas);
  for (std::size_t i = 0; i < axes.size(); ++i) {
    bells[i].order = orders[i].integer();
    bells[i].border = border_of(modes[i]);
    if (bells[i].order < 0 || bells[i].order > kMostOrder) {
      orders[i].must_be(fmt::format("from 0 to {}", kMostOrder));
    }
  }
  return filter_with(request, bells);
}

Value gaussian_laplace(const Call& call) {
  const Request request(call);
  const std::size_t rank = request.input->rank();
  const std::vector<Axis> axes = filtered_axes(call, rank);
  const std::vector<double> given = sigmas_of(call["sigma"], axes.size());
  if (axes.empty()) return request.rounded(request.input);
  // Where all axes are filtered, SciPy takes the sigmas in the array's order.
  std::vector<double> sigmas(rank);
  for (std::size_t i = 0; i < axes.size(); ++i) sigmas[axes.size() < rank ? axes[i] : i] = given[i];
  return request.rounded(sum_of_derivatives(request, axes, sigmas, 2, false));
}

Value gaussian_gradient_magnitude(const Call& call) {
  const Request request(call);
  const std::size_t rank = request.input->rank();
  const std::vector<Axis> axes = filtered_axes(call, rank);
  if (axes.empty()) return request.rounded(request.input);
  const Node* squares = sum_of_derivatives(request, axes, sigmas_of(call["sigma"], rank), 1, true);
  return request.rounded(call.numpy("sqrt", {squares}));
}

}  // namespace headrace::linear

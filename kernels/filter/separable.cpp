#include "kernels/filter/separable.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "core/expr/promotion.hpp"
#include "kernels/filter/brick.hpp"
#include "kernels/filter/long_box.hpp"
#include "kernels/filter/oversized_box.hpp"
#include "kernels/filter/rounding.hpp"
#include "kernels/scalar/convert.hpp"

namespace headrace::linear {
namespace {

constexpr Index kLongestShortBox = 48;

/// Consecutive passes that one operator makes.
struct Stage {
  Stencil stencil;
  std::vector<double> weights;

  [[nodiscard]] bool is_long_box() const {
    return stencil.weighting == Weighting::box && stencil.windows[0].size > kLongestShortBox;
  }
};

/// Whether every sum is a whole number that float32 holds with a bit to spare, so that a quotient
/// of it, too, rounds to the same integer as in float64. No result exceeds `gain` times an input.
bool is_exact_in_float32(const Request& request, double gain) {
  const DType dtype = request.input->dtype;
  const double outside = request.outside.real();
  if (is_inexact(request.dtype) || is_inexact(dtype) || outside != std::rint(outside)) return false;
  const double largest = std::exp2(8.0 * static_cast<double>(size_of(dtype)));
  return std::max(largest, std::abs(outside)) * gain <= 0x1p23;
}

Stage stage_of(const Request& request, Weighting weighting, const Window& window, DType held) {
  return {{.weighting = weighting,
           .windows = {window},
           .outside = window.border == Border::constant ? request.outside.real() : 0,
           .shape = request.input->shape,
           .held = held,
           .sum = held}};
}

/// Joins stages from the last back, since the inner axes gain most from sharing a brick.
void fuse(std::vector<Stage>& stages) {
  // Within a brick, a later pass finds its border filtered by the earlier ones. Only 0 survives it.
  const auto can_share = [](const Stage& stage) {
    return stage.stencil.outside == 0 && !stage.is_long_box();
  };
  for (auto later = stages.end() - 1; later != stages.begin();) {
    Stage both = later[-1];
    const std::vector<Window>& windows = later->stencil.windows;
    both.stencil.windows.insert(both.stencil.windows.end(), windows.begin(), windows.end());
    if (can_share(later[-1]) && can_share(*later) && is_worth_fusing(both.stencil)) {
      both.weights.insert(both.weights.end(), later->weights.begin(), later->weights.end());
      later = stages.erase(later);
      later[-1] = std::move(both);
    }
    --later;
  }
}

const Node* weights_of(Graph& graph, const Stage& stage) {
  if (stage.weights.empty()) return nullptr;
  const Index count = std::ssize(stage.weights);
  std::vector<std::byte> bytes(count * size_of(stage.stencil.sum));
  const void* weights = stage.weights.data();
  cast_function(DType::float64, stage.stencil.sum).loop(bytes.data(), &weights, count);
  return graph.literal(stage.stencil.sum, {count}, std::move(bytes));
}

const Node* apply_stages(const Request& request, std::vector<Stage> stages) {
  if (stages.empty()) return request.rounded(request.input);
  fuse(stages);
  Graph& graph = request.call->graph;
  const Node* x = unwidened(graph, request.input);
  for (Stage& stage : stages) {
    Stencil& stencil = stage.stencil;
    // One name for a family, so that its 1-D and N-D forms give the same node.
    const std::string name = stage.weights.empty() ? "uniform_filter" : "separable filter";
    if (stage.is_long_box() && is_oversized(stencil)) {
      x = cast(graph, apply_oversized_box(*request.call, name, stencil, x), stencil.held);
    } else if (stage.is_long_box()) {
      const bool needs_no_cast =
          stages.size() == 1 && is_short_integer(x->dtype) && x->dtype == request.dtype;
      stencil.input = stencil.result = needs_no_cast ? x->dtype : stencil.held;
      stencil.sum = DType::float64;
      x = apply_long_box(graph, name, stencil, cast(graph, x, stencil.input));
    } else {
      stencil.input = x->dtype;
      stencil.result = &stage == &stages.back() ? request.dtype : stencil.held;
      x = apply_stencil(graph, name, stencil, x, weights_of(graph, stage));
    }
  }
  return request.rounded(x);
}

/// Of a real request, whose input `stages_of` sees in the order in which it lies.
template <class StagesOf>
const Node* filter_in_stages(const Request& request, const std::vector<Window>& windows,
                             const StagesOf& stages_of) {
  return request.by_parts([&](Request part) {
    std::vector<Window> renumbered = windows;
    const AxisOrder back = part.follow_memory(renumbered);
    return part.call->graph.transpose(apply_stages(part, stages_of(part, renumbered)), back);
  });
}

DType held_for(const Request& request, const std::vector<std::vector<double>>& weights) {
  double gain = 1;
  for (const std::vector<double>& line : weights) {
    if (std::ssize(line) > kMostFloat32Terms) return DType::float64;
    double total = 0;
    for (const double weight : line)
      total += weight == std::rint(weight) ? std::abs(weight) : HUGE_VAL;
    gain *= std::max(total, 1.0);
  }
  return is_exact_in_float32(request, gain) ? DType::float32 : request.held();
}

/// Sums in float64, and rounds after each axis, as SciPy does.
std::vector<Stage> floating_means(const Request& request, const std::vector<Window>& windows) {
  std::vector<Stage> stages;
  for (Window window : windows) {
    window.divisor = static_cast<double>(window.size);
    stages.push_back(stage_of(request, Weighting::box, window, request.held()));
    stages.back().stencil.sum = DType::float64;
  }
  return stages;
}

/// Sums of integers are exact, so dividing only once puts a tie exactly on the half.
std::vector<Stage> whole_means(const Request& request, const std::vector<Window>& windows) {
  double count = 1;
  for (const Window& window : windows) count *= static_cast<double>(window.size);
  const DType held = is_exact_in_float32(request, count) ? DType::float32 : DType::float64;
  std::vector<Stage> stages;
  double summed = 1;
  for (const Window& window : windows) {
    stages.push_back(stage_of(request, Weighting::box, window, held));
    stages.back().stencil.outside *= summed;
    summed *= static_cast<double>(window.size);
  }
  if (!stages.empty()) stages.back().stencil.windows[0].divisor = count;
  return stages;
}

}  // namespace

const Node* separable_filter(const Request& request, const std::vector<Window>& windows,
                             const std::vector<std::vector<double>>& weights) {
  return filter_in_stages(request, windows, [&](const Request& part, const auto& renumbered) {
    const DType held = held_for(part, weights);
    std::vector<Stage> stages;
    for (std::size_t i = 0; i < renumbered.size(); ++i) {
      stages.push_back(stage_of(part, Weighting::separable, renumbered[i], held));
      stages.back().weights = weights[i];
    }
    return stages;
  });
}

const Node* box_filter(const Request& request, const std::vector<Window>& windows) {
  return filter_in_stages(request, windows,
                          is_inexact(request.dtype) ? floating_means : whole_means);
}

}  // namespace headrace::linear

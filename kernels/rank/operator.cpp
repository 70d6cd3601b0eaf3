#include "kernels/rank/operator.hpp"

#include <fmt/format.h>

#include <cmath>

#include "core/device/device.hpp"
#include "kernels/rank/workspace.hpp"

namespace headrace::ranking {
namespace {

/// Fitted to an H100's times.
double operations_of(const Recipe& recipe) {
  const auto bytes = static_cast<double>(recipe.key_bytes());
  const double passes = 30 * bytes * static_cast<double>(2 + recipe.widenings().size());
  if (recipe.method != Method::network) {
    const double each = recipe.method == Method::greatest ? 10 : 50;
    return passes + (each * std::sqrt(bytes) * static_cast<double>(recipe.box_volume()));
  }
  const auto count = static_cast<double>(recipe.core.count());
  return passes + (0.6 * bytes * count * (recipe.is_extreme() ? 1 : std::log2(count)));
}

std::string name_of(const Recipe& recipe) {
  if (!recipe.is_extreme()) return recipe.rank.percent == 50 ? "median_filter" : "rank_filter";
  return recipe.reversed ? "minimum_filter" : "maximum_filter";
}

Signature signature_of(const Recipe& recipe) {
  Signature signature{.name = name_of(recipe),
                      .settings = fmt::format("{} {} {} {}", recipe.outside, recipe.rank.percent,
                                              recipe.rank.offset, fmt::join(recipe.core.mask, "")),
                      .dtype = recipe.dtype,
                      .shape = recipe.shape,
                      .rules = {{}},
                      .operations = operations_of(recipe)};
  for (Axis i = 0; i < recipe.axes.size(); ++i) {
    const WindowAxis& axis = recipe.axes[i];
    signature.settings +=
        fmt::format(" {},{},{}", axis.size, axis.before, static_cast<int>(axis.border));
    AxisRule& rule = signature.rules[0].emplace_back(AxisRule::follow(i));
    // The same on both sides, so that a tile also holds whatever its border reflects.
    rule.halo = std::max(axis.before, axis.after());
    rule.wraps = axis.border == Border::wrap && rule.halo > 0;
  }
  const std::vector<AxisRule> whole(recipe.axes.size());
  if (recipe.method != Method::network) signature.rules.push_back(whole);
  if (recipe.method == Method::highest) signature.rules.push_back(whole);
  return signature;
}

class RankOperator final : public Operator {
 public:
  explicit RankOperator(Recipe recipe)
      : Operator(signature_of(recipe)), recipe_(std::move(recipe)) {}

  [[nodiscard]] Index scratch_bytes(const TileShapes& largest) const override {
    return Workspace::bytes(recipe_, largest.result);
  }

  [[nodiscard]] std::unique_ptr<Kernel> kernel(Device& device,
                                               const KernelSpec& /*spec*/) const override {
    CudaDevice* cuda = device.cuda();
    return cuda != nullptr ? make_gpu_kernel(*cuda, recipe_) : make_cpu_kernel(recipe_);
  }

 private:
  Recipe recipe_;
};

}  // namespace

std::shared_ptr<const Operator> make_operator(Recipe recipe) {
  return std::make_shared<RankOperator>(std::move(recipe));
}

}  // namespace headrace::ranking

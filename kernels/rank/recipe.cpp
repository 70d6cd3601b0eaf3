#include "kernels/rank/recipe.hpp"

namespace headrace::ranking {

Index Recipe::box_volume() const {
  Index product = 1;
  for (const WindowAxis& axis : axes) product *= axis.size;
  return product;
}

void Recipe::use_network(Footprint footprint) {
  method = Method::network;
  core = std::move(footprint);
  std::vector<Axis> across;  // the rows, innermost first
  for (Axis axis = axes.size() - 1; axis-- > 0;) {
    if (core.shape[axis] > 1) across.push_back(axis);
  }
  if (across.size() == 1) block[across[0]] = is_extreme() ? 8 : 4;
  if (across.size() > 1) block[across[0]] = block[across[1]] = 2;
  if (is_extreme()) return;

  // What the windows do not share is sorted for each, and a long network compiles very slowly.
  const Index most_unshared = key_bytes() == 8 ? 32 : 48;
  while (core.count() - core.shared_by(block) > most_unshared) {
    *std::ranges::max_element(block) /= 2;
  }
}

Network Recipe::network() const {
  return selection_network(core, rank.among(core.count()), block,
                           is_inexact(dtype) && !is_extreme());
}

std::vector<Recipe::Widening> Recipe::widenings() const {
  std::vector<Widening> passes;
  if (method != Method::network) return passes;
  for (Axis axis = 0; axis < axes.size(); ++axis) {
    for (Index seen = core.shape[axis]; seen < axes[axis].size; seen *= 4) {
      const auto copies_on = [&](Index copies) {
        return std::min(copies * seen, axes[axis].size - seen);
      };
      passes.push_back({axis, {copies_on(1), copies_on(2), copies_on(3)}});
    }
  }
  return passes;
}

}  // namespace headrace::ranking

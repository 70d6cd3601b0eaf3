#pragma once

#include <memory>
#include <optional>

#include "core/device/cuda/cuda_device.hpp"
#include "kernels/sort/lines.hpp"
#include "kernels/statistics/binners.cuh"

namespace headrace {

/// A tally, as the kernels of both back ends need it.
struct TallyRecipe {
  DType dtype{};
  LineAxes axes;
  std::optional<DType> edges;  // for an EdgeBinner; without them it is a DigitBinner
  KeyDigit digit{};
  std::optional<DType> weights;  // float32 or float64
  Limbs limbs;

  /// The counts are the fold's state or, where this tile is all of the fold, its result.
  [[nodiscard]] TallyTile tile(const Launch& launch) const {
    const bool is_guided = launch.inputs.size() > 1;
    const TileLines lines = axes.in_tile(launch.inputs[0].box);
    const auto counters = static_cast<UInt32>(volume(shape_of(launch.result.box)));
    std::byte* counts = launch.first && launch.last ? launch.result.data : launch.state;
    return {.values = launch.inputs[0].data,
            .guide = is_guided ? launch.inputs[1].data : nullptr,
            .weights = weights ? launch.inputs[2].data : nullptr,
            .counts = reinterpret_cast<UInt64*>(counts),
            .lines = lines,
            .entries = static_cast<UInt32>(is_guided ? launch.inputs[1].box[0].count : 0),
            .bins = counters / lines.count / (weights ? limbs.count() : 1),
            .counters = counters,
            .digit = digit,
            .limbs = limbs};
  }
};

std::unique_ptr<Kernel> cpu_tally(const TallyRecipe& recipe);
std::unique_ptr<Kernel> cuda_tally(CudaDevice& device, const TallyRecipe& recipe);

}  // namespace headrace

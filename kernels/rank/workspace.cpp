#include "kernels/rank/workspace.hpp"

#include <algorithm>
#include <utility>

#include "core/base/alignment.hpp"
#include "kernels/rank/sliding.hpp"
#include "kernels/scalar/cast.cuh"

#include "kernels/filter/far_edge.hpp"

namespace headrace::ranking {
namespace {

constexpr Index kMostKeys = Index{1} << 31;  // kernels count them in 32 bits

Shape key_shape(const Recipe& recipe, const Shape& results) {
  Shape shape = recipe.block;
  shape.back() = 2;  // a GPU may take keys in pairs
  for (Axis axis = 0; axis < shape.size(); ++axis) {
    shape[axis] = round_up(results[axis], shape[axis]) + recipe.axes[axis].size - 1;
  }
  shape.back() = round_up(shape.back(), recipe.group_size());
  return shape;
}

Index key_array_bytes(const Recipe& recipe, const Shape& keys) {
  return round_up(volume(keys) * recipe.key_bytes(), kBufferAlignment);
}

Index run_list_bytes(const Recipe& recipe) {
  if (recipe.method == Method::network && recipe.is_extreme()) return 0;
  const Index width = recipe.axes.back().size;
  const Index most = recipe.box_volume() / width * ceil_div(width, 2);
  return round_up(Index{sizeof(Runs::Totals)} + (most * Index{sizeof(Run)}), kBufferAlignment);
}

Int64 outside_key(const Recipe& recipe) {
  Int64 key = 0;
  visit_real(recipe.dtype,
             [&]<class T>() { key = key_of(scalar::cast<T>(recipe.outside), recipe.reversed); });
  return key;
}

FrameAxis frame_axis(const WindowAxis& window, Index extent, Range input, Range result) {
  // Without a halo the two boxes are the same, but may skip indices or lie past the array's ends.
  if (window.size == 1) input.start = result.start = 0;
  const Index first = result.start - window.before;
  const Index needed = result.count + window.size - 1;
  return {.first = first,
          .held = input.start,
          .extent = extent_seen(extent, input, result, std::max(window.before, window.after())),
          .needed = static_cast<UInt32>(needed),
          .direct_begin = static_cast<UInt32>(std::max<Index>(0, input.start - first)),
          .direct_end = static_cast<UInt32>(std::min(needed, input.start + input.count - first)),
          .size = static_cast<UInt32>(window.size),
          .results = static_cast<UInt32>(result.count),
          .border = window.border};
}

Frame frame_of(const Recipe& recipe, const Launch& launch, const Shape& keys) {
  const TileView& input = launch.inputs[0];
  Frame frame{.input = input.data,
              .keys = launch.scratch.data(),
              .result = launch.result.data,
              .outside = outside_key(recipe),
              .key_count = static_cast<UInt32>(volume(keys)),
              .reversed = recipe.reversed};
  const Strides key_strides = c_strides(keys);
  for (Axis i = 0; i < keys.size(); ++i) {
    FrameAxis& axis = frame.axes[i];
    axis = frame_axis(recipe.axes[i], recipe.shape[i], input.box[i], launch.result.box[i]);
    axis.keys = static_cast<UInt32>(keys[i]);
    axis.input_stride = static_cast<UInt32>(input.strides[i]);
    axis.key_stride = static_cast<UInt32>(key_strides[i]);
    axis.result_stride = static_cast<UInt32>(launch.result.strides[i]);
  }
  return frame;
}

}  // namespace

Index Workspace::bytes(const Recipe& recipe, const Shape& results) {
  const Shape keys = key_shape(recipe, results);
  Index count = 1;
  for (const Index along : keys) {
    if (along > kMostKeys / count) return kMaxElements;
    count *= along;
  }
  const Index array = key_array_bytes(recipe, keys);
  Index total = ((recipe.widenings().empty() ? 1 : 2) * array) + run_list_bytes(recipe);
  if (!recipe.is_extreme()) {
    // As many threads may slide windows as fit in the size of the keys.
    const Index each = sliding_bytes(recipe.box_volume(), results.back());
    total += std::clamp(array, each, kMostSliders * each);
  }
  return total;
}

Workspace::Workspace(const Recipe& recipe, const Launch& launch) : rest(launch.scratch) {
  const auto take = [this](Index count) { return std::exchange(rest, rest.subspan(count)).data(); };
  const Shape keys = key_shape(recipe, shape_of(launch.result.box));
  padding = frame_of(recipe, launch, keys);

  const std::vector<Recipe::Widening> widenings = recipe.widenings();
  std::byte* from = take(key_array_bytes(recipe, keys));
  std::byte* to = take(widenings.empty() ? 0 : key_array_bytes(recipe, keys));
  UInt32 count = padding.key_count;
  for (const auto& [axis, distances] : widenings) {
    Spread& pass = spreads.emplace_back(Spread{.from = from, .to = to, .from_count = count});
    std::ranges::transform(distances, pass.offsets, [&](Index distance) {
      return static_cast<UInt32>(distance * padding.axes[axis].key_stride);
    });
    pass.to_count = count -= round_down(pass.offsets[2], recipe.group_size());
    std::swap(from, to);
  }

  if (run_list_bytes(recipe) == 0) return;
  const auto input = [&](std::size_t i) { return launch.inputs[i].data; };
  auto* totals = reinterpret_cast<Runs::Totals*>(take(run_list_bytes(recipe)));
  runs = {
      .footprint = recipe.method == Method::network ? recipe.core.mask.data()
                                                    : reinterpret_cast<const UInt8*>(input(1)),
      .heights = recipe.method == Method::highest ? reinterpret_cast<double*>(input(2)) : nullptr,
      .totals = totals,
      .list = reinterpret_cast<Run*>(totals + 1),
      .volume = static_cast<UInt32>(recipe.box_volume()),
      .rank = recipe.rank};
}

Frame Workspace::in_blocks(const Shape& block) const {
  Frame frame = padding;
  if (!spreads.empty()) frame.keys = spreads.back().to;
  frame.block_count = 1;
  for (Axis i = 0; i < block.size(); ++i) {
    FrameAxis& axis = frame.axes[i];
    axis.block = static_cast<UInt32>(block[i]);
    axis.blocks = static_cast<UInt32>(ceil_div(axis.results, block[i]));
    frame.block_count *= axis.blocks;
  }
  return frame;
}

}  // namespace headrace::ranking

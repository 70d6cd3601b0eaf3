#include "kernels/filter/brick.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

namespace headrace::linear {
namespace {

constexpr Index kBrickBytes = 55 * kKiB;  // four blocks share a multiprocessor of an H100
constexpr unsigned kWarp = 32;
constexpr Index kWideLines = 16;

double real(Index count) { return static_cast<double>(count); }

/// The rounds in which a block copies a layer, if `lanes` threads share each row.
Index copy_rounds(const Layer& layer, int lanes) {
  return ceil_div(layer.rows, kBrickThreads / lanes) * ceil_div(layer.columns, lanes);
}

/// Threads that slide along the first axis of the columns lie a row apart, so `is_padded` gives
/// that axis an odd length, which spreads them over the banks.
Layer layer_of(const Shape& shape, Axis split, bool is_padded) {
  Shape room = shape;
  if (is_padded) room[split] |= 1;
  const auto inner = [split](const Shape& of) {
    return static_cast<int>(volume({of.begin() + static_cast<Index>(split), of.end()}));
  };
  Layer layer{.rows = static_cast<int>(volume(shape) / inner(shape)),
              .columns = inner(shape),
              .pitch = inner(room)};
  layer.lanes = static_cast<int>(std::bit_ceil(std::min<unsigned>(layer.columns, kWarp)));
  for (int lanes = 2 * layer.lanes; lanes <= kBrickThreads; lanes *= 2) {
    if (copy_rounds(layer, lanes) < copy_rounds(layer, layer.lanes)) layer.lanes = lanes;
  }
  std::ranges::copy(shape, std::begin(layer.count));
  std::ranges::copy(c_strides(room), std::begin(layer.stride));
  return layer;
}

BrickLayout layout_of(const Geometry& geometry, const Shape& brick) {
  const Stencil& stencil = geometry.stencil();
  const Axis last = std::ranges::max(geometry.passes());
  const bool has_wide_lines = last + 1 < brick.size() && brick.back() >= kWideLines;
  const Axis split = has_wide_lines ? last + 1 : last;
  BrickLayout layout{.rank = static_cast<int>(brick.size()),
                     .split = static_cast<int>(split),
                     .has_outside = static_cast<int>(
                         std::ranges::count(stencil.windows, Border::constant, &Window::border)),
                     .passes = static_cast<int>(geometry.passes().size()),
                     .weights = static_cast<int>(geometry.weights()),
                     .weights_per_piece = static_cast<int>(geometry.weights_per_piece()),
                     .weights_per_span = static_cast<int>(geometry.weights_per_span())};
  std::ranges::copy(geometry.passes(), std::begin(layout.pass_axis));
  std::ranges::copy(geometry.piece(), std::begin(layout.piece));

  const auto reserve = [&](Index count, DType dtype) {
    const Index bytes = round_up(count * size_of(dtype), 16);
    return std::exchange(layout.bytes, layout.bytes + static_cast<int>(bytes));
  };
  reserve(layout.weights_per_piece, stencil.sum);
  const std::vector<Shape> shapes = geometry.layers(brick);
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    Layer& layer = layout.layers[i] = layer_of(shapes[i], split, !has_wide_lines);
    // Layers only shrink, so two places serve in turn.
    layer.start =
        i < 2 ? reserve(Index{layer.rows} * layer.pitch, stencil.held) : layout.layers[i - 2].start;
  }
  const auto table = [&](const Layer& layer) {
    return reserve(layer.rows + layer.columns, DType::int32);
  };
  layout.input_table = table(layout.layers[0]);
  layout.result_table = table(layout.layers[layout.passes]);
  return layout;
}

/// Of bringing a layer from global memory, or taking it there. Short rows waste their sectors.
double moving_cost(const Layer& layer, const Shape& brick, const Shape& tile) {
  double contiguous = 1;
  for (Axis axis = brick.size(); axis-- > 0;) {
    contiguous *= real(std::min(brick[axis], tile[axis]));
    if (brick[axis] < tile[axis]) break;
  }
  return (5 * real(kBrickThreads * copy_rounds(layer, layer.lanes))) +
         (real(layer.rows) * layer.columns * 160 / contiguous) +
         (20 * real(layer.rows + layer.columns));
}

/// The most of the first threads that load from one bank at once, if each element takes one.
Index bank_conflicts(const Brick& brick, int pass, Index banks) {
  const BrickLayout& layout = brick.layout;
  const Layer& to = layout.layers[pass + 1];
  std::array<Index, kWarp> uses{};
  for (int run = 0; run < std::min<Index>(banks, to.rows * to.columns / brick.run); ++run) {
    ++uses.at(start_of_run(layout.rank, run, brick.run, layout.pass_axis[pass], std::data(to.count),
                           std::data(layout.layers[pass].stride)) %
              banks);
  }
  return std::ranges::max(uses);
}

double pass_cost(const Geometry& geometry, const Brick& brick, int pass) {
  const Stencil& stencil = geometry.stencil();
  const int along = brick.layout.pass_axis[pass];
  const Layer& layer = brick.layout.layers[pass + 1];
  const Index results = Index{layer.rows} * layer.columns;
  const Index taps = geometry.piece()[along];
  const Index rows = stencil.weighting == Weighting::dense ? volume(geometry.piece()) / taps : 1;
  const Index conflicts = bank_conflicts(brick, pass, Index{4} * kWarp / size_of(stencil.held));
  const Index accesses = (rows * (brick.run + taps)) + brick.run;
  const Index per_run = (rows * taps * brick.run) + (3 * accesses * conflicts) + 24;
  return real(round_up(results / brick.run, kBrickThreads / 2) * per_run) *
         (stencil.sum == DType::float64 ? 2 : 1);
}

Brick assessed(const Geometry& geometry, const Shape& tile, const Shape& shape, int run) {
  Brick brick{shape, run, layout_of(geometry, shape)};
  const BrickLayout& layout = brick.layout;
  double per_piece = (40 * kBrickThreads) + moving_cost(layout.layers[0], shape, tile);
  for (int pass = 0; pass < layout.passes; ++pass) per_piece += pass_cost(geometry, brick, pass);
  brick.cost = (per_piece * real(ceil_div(layout.weights, layout.weights_per_piece))) +
               moving_cost(layout.layers[layout.passes], shape, tile);
  for (Axis axis = 0; axis < tile.size(); ++axis) {
    brick.cost *= real(ceil_div(tile[axis], shape[axis])) / real(tile[axis]);
  }
  return brick;
}

/// From the smallest brick, doubles whichever axis gains most.
Brick grown(const Geometry& geometry, const Shape& tile, int run) {
  Shape unit(tile.size(), 1);
  for (const Axis axis : geometry.passes()) unit[axis] = run;
  for (Brick best = assessed(geometry, tile, unit, run);;) {
    const Shape from = best.shape;
    for (Axis axis = 0; axis < tile.size(); ++axis) {
      Shape shape = from;
      shape[axis] = std::min(2 * shape[axis], round_up(tile[axis], unit[axis]));
      Brick trial = assessed(geometry, tile, shape, run);
      if (trial.layout.bytes <= kBrickBytes && trial.cost < best.cost) best = std::move(trial);
    }
    if (best.shape == from) return best;
  }
}

/// For each result of the whole array, in the time of an instruction.
double time_of(const Stencil& stencil) {
  constexpr double kInstructionsPerByte = 11;  // that a GPU issues while its memory moves one
  const Brick brick = choose_brick(Geometry(stencil), stencil.shape, possible_runs(stencil));
  if (brick.layout.bytes > kBrickBytes) return std::numeric_limits<double>::infinity();
  return std::max(brick.cost, kInstructionsPerByte * 2 * real(size_of(stencil.held)));
}

}  // namespace

std::vector<int> possible_runs(const Stencil& stencil) {
  return stencil.sum == DType::float64 ? std::vector{8, 7, 4} : std::vector{16, 15, 8, 4};
}

Brick choose_brick(const Geometry& geometry, const Shape& tile, const std::vector<int>& runs) {
  const Shape counts = geometry.merged(tile);
  Brick best = grown(geometry, counts, runs.back());
  for (std::size_t i = 0; i + 1 < runs.size(); ++i) {
    Brick trial = grown(geometry, counts, runs[i]);
    if (trial.layout.bytes <= kBrickBytes && trial.cost < best.cost) best = std::move(trial);
  }
  return best;
}

bool is_worth_fusing(const Stencil& stencil) {
  constexpr Index kLongestWindow = 64;
  if (stencil.windows.size() > kMostPasses ||
      std::ranges::max(stencil.windows, {}, &Window::size).size > kLongestWindow) {
    return false;
  }
  Stencil first = stencil;
  Stencil rest = stencil;
  first.windows.resize(1);
  rest.windows.erase(rest.windows.begin());
  return time_of(stencil) < time_of(first) + time_of(rest);
}

}  // namespace headrace::linear

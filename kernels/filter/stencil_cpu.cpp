#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <span>

#include "core/device/cpu/cpu_device.hpp"
#include "kernels/filter/brick.hpp"
#include "kernels/scalar/convert.hpp"

namespace headrace::linear {
namespace {

constexpr Index kCacheBytes = 256 * kKiB;

template <class Sum>
struct Tap {
  Index offset = 0;
  Sum weight = 0;
};

/// to[i] = (to[i] or 0, plus the sum of weight * from[i + offset]) / divisor
template <class Held, class Sum>
struct LineFilter {
  std::vector<Tap<Sum>> taps;
  bool continues = false;
  Sum divisor = 1;

  void operator()(const Held* from, Held* to, Index count) const {
    constexpr int kLanes = 16 / sizeof(Sum);
    Index done = blocks<8 * kLanes>(from, to, 0, count);
    done = blocks<kLanes>(from, to, done, count);
    blocks<1>(from, to, done, count);
  }

  /// A block's sums stay in vector registers across the taps.
  template <int kBlock>
  Index blocks(const Held* from, Held* to, Index done, Index count) const {
    for (; done + kBlock <= count; done += kBlock) {
      std::array<Sum, kBlock> sums{};
      const auto each = [](auto action) {
#pragma GCC unroll 32
        for (int i = 0; i < kBlock; ++i) action(i);
      };
      if (continues) each([&](int i) { sums[i] = to[done + i]; });
      for (const auto [offset, weight] : taps) {
        const Held* shifted = from + done + offset;
        each([&, weight = weight](int i) { sums[i] += weight * shifted[i]; });
      }
      if (divisor != 1) each([&](int i) { sums[i] /= divisor; });
      each([&](int i) { to[done + i] = static_cast<Held>(sums[i]); });
    }
    return done;
  }
};

/// As std::rint, but the compiler vectorises it for any x86-64.
template <class T>
void round_to_nearest(std::span<T> values) {
  constexpr T kAllWhole = 1 / std::numeric_limits<T>::epsilon();
#pragma omp simd
  for (std::size_t i = 0; i < values.size(); ++i) {
    const T shift = std::copysign(std::abs(values[i]) < kAllWhole ? kAllWhole : 0, values[i]);
    values[i] = (values[i] + shift) - shift;
  }
}

/// Calls `action` with the position of each row of `shape`, whose rows are the axes before `end`.
template <class Action>
void for_each_row(const Shape& shape, Axis end, const Action& action) {
  const Shape rows(shape.begin(), shape.begin() + static_cast<Index>(end));
  Shape position(end, 0);
  for (bool more = true; more; more = advance(position, rows)) action(position);
}

Index offset_of(const Shape& position, const Strides& strides) {
  Index offset = 0;
  for (Axis axis = 0; axis < position.size(); ++axis) offset += position[axis] * strides[axis];
  return offset;
}

Shape position_of(Index offset, const Shape& shape) {
  Shape position(shape.size());
  for (Axis axis = shape.size(); axis-- > 0; offset /= shape[axis]) {
    position[axis] = offset % shape[axis];
  }
  return position;
}

/// Part of a tile, and its copy in the working type.
struct Patch {
  Shape corner;
  Shape shape;

  /// The outermost axis from which on the patch is contiguous in both tiles, borders aside.
  [[nodiscard]] Axis line_axis(const std::vector<TileAxis>& axes) const {
    const Axis last = shape.size() - 1;
    return last > 0 && axes[last].size == 1 && shape[last] == axes[last].count ? last - 1 : last;
  }
};

template <class Held, class Sum>
class CpuStencil final : public CpuKernel {
 public:
  CpuStencil(const Stencil& stencil, const Shape& largest)
      : geometry_(stencil),
        brick_(choose_brick(geometry_, largest, {16, 4}, kCacheBytes).shape),
        load_(cast_function(stencil.input, stencil.held)),
        store_(cast_function(stencil.held, stencil.result)) {}

  void run(const Launch& launch, ThreadPool& pool) const override {
    const std::vector<TileAxis> axes = geometry_.tile_axes(launch);
    Shape bricks;
    for (Axis axis = 0; axis < axes.size(); ++axis) {
      bricks.push_back(ceil_div(axes[axis].count, brick_[axis]));
    }
    pool.parallel_for(volume(bricks), [&](Index number) {
      Patch brick{position_of(number, bricks), brick_};
      for (Axis axis = 0; axis < axes.size(); ++axis) {
        brick.corner[axis] *= brick_[axis];
        brick.shape[axis] = std::min(brick_[axis], axes[axis].count - brick.corner[axis]);
      }
      filter_brick(launch, axes, brick);
    });
  }

 private:
  void filter_brick(const Launch& launch, const std::vector<TileAxis>& axes,
                    const Patch& brick) const {
    const std::vector<Shape> layers = geometry_.layers(brick.shape);
    const Index first_size = volume(layers[0]);
    // NOLINTNEXTLINE(*-avoid-c-arrays): a vector would clear it
    const auto memory = std::make_unique_for_overwrite<Held[]>(first_size + volume(layers[1]));
    const auto layer = [&](std::size_t number) {
      return &memory[number % 2 == 0 ? 0 : first_size];
    };

    Shape window;
    for (const TileAxis& along : axes) window.push_back(along.size);
    const Index span = geometry_.weights_per_span();
    for (Index first = 0, count = 0; first < geometry_.weights(); first += count) {
      count = std::min(geometry_.weights_per_piece(), span - (first % span));
      Patch staged{position_of(first, window), layers[0]};
      for (Axis axis = 0; axis < axes.size(); ++axis) {
        const Index rest = window[axis] - staged.corner[axis];
        staged.shape[axis] = std::min(staged.shape[axis], brick.shape[axis] + rest - 1);
        staged.corner[axis] += brick.corner[axis];
      }
      gather(launch.inputs[0].data, axes, staged, layer(0));

      Index weight = first;
      for (std::size_t pass = 0; pass + 1 < layers.size(); ++pass) {
        const Axis along = geometry_.passes()[pass];
        const Strides strides = c_strides(pass == 0 ? staged.shape : layers[pass]);
        const Index taps = layers.size() == 2 ? count : window[along];
        const LineFilter<Held, Sum> filter{
            taps_of(launch, weight, taps, along, strides), first > 0,
            static_cast<Sum>(geometry_.stencil().windows[pass].divisor)};
        const Index length = layers[pass + 1][along] * strides[along];
        Held* to = layer(pass + 1);
        for_each_row(layers[pass + 1], along, [&](const Shape& row) {
          filter(layer(pass) + offset_of(row, strides), to, length);
          to += length;
        });
        weight += taps;
      }
    }
    scatter(layer(layers.size() - 1), axes, brick, launch.result.data);
  }

  std::vector<Tap<Sum>> taps_of(const Launch& launch, Index first, Index count, Axis along,
                                const Strides& strides) const {
    const Weighting weighting = geometry_.stencil().weighting;
    const auto* weights = reinterpret_cast<const Sum*>(launch.inputs.back().data);
    std::vector<Tap<Sum>> taps;
    Shape position(strides.size(), 0);
    for (Index i = 0; i < count; ++i, advance(position, geometry_.piece())) {
      const Sum weight = weighting == Weighting::box ? 1 : weights[first + i];
      if (weighting != Weighting::dense) {
        taps.push_back({i * strides[along], weight});
      } else if (weight != 0) {
        taps.push_back({offset_of(position, strides), weight});
      }
    }
    return taps;
  }

  void gather(const std::byte* input, const std::vector<TileAxis>& axes, const Patch& patch,
              Held* to) const {
    const Axis line_axis = patch.line_axis(axes);
    const TileAxis& line = axes[line_axis];
    const Index begin = patch.corner[line_axis];
    const Index end = begin + patch.shape[line_axis];
    const Index inside_end = line.border == Border::wrap ? end : line.extent - line.first;
    const Index bytes = size_of(geometry_.stencil().input);
    const auto outside = static_cast<Held>(geometry_.stencil().outside);
    for_each_row(patch.shape, line_axis, [&](const Shape& row) {
      Index start = 0;
      bool is_outside = false;
      for (Axis axis = 0; axis < line_axis; ++axis) {
        const int offset = axes[axis].input_offset(patch.corner[axis] + row[axis]);
        is_outside = is_outside || offset == TileAxis::kOutside;
        start += offset;
      }
      for (Index position = begin, count = 0; position < end; position += count) {
        const bool is_before = line.border != Border::wrap && line.first + position < 0;
        count = is_before ? 1 : std::clamp<Index>(inside_end - position, 1, end - position);
        const Index elements = count * line.input_stride;
        if (const int offset = line.input_offset(position); is_outside || offset < 0) {
          std::fill_n(to, elements, outside);
        } else {
          const void* from = input + ((start + offset) * bytes);
          load_.loop(to, &from, elements);
        }
        to += elements;
      }
    });
  }

  void scatter(Held* values, const std::vector<TileAxis>& axes, const Patch& patch,
               std::byte* result) const {
    const DType dtype = geometry_.stencil().result;
    if (!is_inexact(dtype)) round_to_nearest(std::span(values, volume(patch.shape)));
    Strides strides;
    for (const TileAxis& along : axes) strides.push_back(along.result_stride * size_of(dtype));
    const Axis line_axis = patch.line_axis(axes);
    const Index length = patch.shape[line_axis] * axes[line_axis].result_stride;
    result += offset_of(patch.corner, strides);
    for_each_row(patch.shape, line_axis, [&](const Shape& row) {
      const void* from = values;
      store_.loop(result + offset_of(row, strides), &from, length);
      values += length;
    });
  }

  Geometry geometry_;
  Shape brick_;
  ScalarFunction load_;
  ScalarFunction store_;
};

}  // namespace

std::unique_ptr<Kernel> cpu_stencil(const Stencil& stencil, const Shape& largest_result) {
  if (stencil.held == DType::float64) {
    return std::make_unique<CpuStencil<double, double>>(stencil, largest_result);
  }
  if (stencil.sum == DType::float64) {
    return std::make_unique<CpuStencil<float, double>>(stencil, largest_result);
  }
  return std::make_unique<CpuStencil<float, float>>(stencil, largest_result);
}

}  // namespace headrace::linear

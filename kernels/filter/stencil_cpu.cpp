#include <algorithm>
#include <array>
#include <memory>
#include <numeric>

#include "core/device/cpu/cpu_device.hpp"
#include "kernels/filter/geometry.hpp"
#include "kernels/filter/line_filter.hpp"
#include "kernels/filter/patch.hpp"

namespace headrace::linear {
namespace {

constexpr Index kCacheBytes = 128 * kKiB;

/// Left uninitialised, but for the slack that a LineFilter may read past the part in use.
template <class T>
class LineBuffer {
 public:
  explicit LineBuffer(Index size)
      : values_(std::make_unique_for_overwrite<Array>(size + kLineSlack)) {
    std::fill_n(&values_[size], kLineSlack, T{});
  }
  [[nodiscard]] T* data() const { return values_.get(); }

 private:
  using Array = T[];  // NOLINT(*-avoid-c-arrays)
  std::unique_ptr<Array> values_;
};

/// Sums a box from sums of 1, 4, 16, ... elements, in a time that grows as its size's logarithm.
template <class Sum>
class GroupedBox {
 public:
  GroupedBox(Index size, Index stride, Index count, Sum divisor)
      : count_(count), elements_(count + ((size - 1) * stride)) {
    copy_.taps = {{}};
    Index group = 1;
    for (; 2 * kRadix * group <= size; group *= kRadix) {
      Level& level = levels_.emplace_back();
      for (Index i = 0; i < kRadix; ++i) level.sum.taps.push_back({i * group * stride});
      level.count = elements_ - (((kRadix * group) - 1) * stride);
    }
    Index summed = 0;
    for (Index level = std::ssize(levels_); level >= 0; --level, group /= kRadix) {
      for (; summed + group <= size; summed += group) {
        finish_.taps.push_back({(level * elements_) + (summed * stride)});
      }
    }
    finish_.divisor = divisor;
    buffer_ = LineBuffer<Sum>((std::ssize(levels_) + 1) * elements_);
  }

  template <class Held>
  void operator()(const Held* from, Held* to) const {
    Sum* sums = buffer_.data();
    copy_(from, sums, elements_);
    for (const Level& level : levels_) {
      level.sum(sums, sums + elements_, level.count);
      sums += elements_;
    }
    finish_(buffer_.data(), to, count_);
  }

 private:
  static constexpr Index kRadix = 4;

  struct Level {
    LineFilter<Sum, false> sum;
    Index count = 0;
  };

  Index count_;
  Index elements_;
  LineBuffer<Sum> buffer_{0};  // the elements, then for each level the group that starts at each
  LineFilter<Sum, false> copy_;
  std::vector<Level> levels_;
  LineFilter<Sum, false> finish_;
};

Shape position_of(Index offset, const Shape& shape) {
  Shape position(shape.size());
  for (Axis axis = shape.size(); axis-- > 0; offset /= shape[axis]) {
    position[axis] = offset % shape[axis];
  }
  return position;
}

/// Doubles whichever axis most lessens the work for each result, while the cache holds the brick.
Shape brick_for(const Geometry& geometry, const Shape& largest) {
  constexpr double kElementsPerRow =
      64;  // that could be copied in the time that starting one takes
  const Shape tile = geometry.merged(largest);
  const auto staged = [&](const Shape& brick) { return geometry.layers(brick)[0]; };
  const auto work = [&](const Shape& brick) {
    const Shape layer = staged(brick);
    return static_cast<double>(volume(layer)) / static_cast<double>(volume(brick)) *
           (1 + (kElementsPerRow / static_cast<double>(layer.back())));
  };
  for (Shape brick(tile.size(), 1);;) {
    std::vector<Shape> larger;
    for (Axis axis = tile.size(); axis-- > 0;) {
      Shape shape = brick;
      shape[axis] = 3 * shape[axis] < tile[axis] ? 2 * shape[axis] : tile[axis];
      const Index bytes = volume(staged(shape)) * size_of(geometry.stencil().held);
      if (shape != brick && bytes <= kCacheBytes) larger.push_back(shape);
    }
    if (larger.empty()) return brick;
    brick = std::ranges::min(larger, {}, work);
  }
}

template <class Held, class Sum>
class CpuStencil final : public CpuKernel {
 public:
  CpuStencil(const Stencil& stencil, const Shape& largest)
      : geometry_(stencil), brick_(brick_for(geometry_, largest)), copier_(stencil) {}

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
    std::vector<Shape> layers = geometry_.layers(brick.shape);
    const std::array buffers{LineBuffer<Held>(volume(layers[0])),
                             LineBuffer<Held>(volume(layers[1]))};
    const std::size_t passes = geometry_.passes().size();
    const Shape& window = geometry_.window();
    const auto* weights = reinterpret_cast<const Sum*>(launch.inputs.back().data);
    const Index span = geometry_.weights_per_span();
    for (Index first = 0, count = 0; first < geometry_.weights(); first += count) {
      count = std::min(geometry_.weights_per_piece(), span - (first % span));
      Shape corner = position_of(first, window);
      for (Axis axis = 0; axis < axes.size(); ++axis) {
        const Index reach = std::min(geometry_.piece()[axis], window[axis] - corner[axis]);
        layers[0][axis] = brick.shape[axis] + reach - 1;
        corner[axis] += brick.corner[axis];
      }
      copier_.gather(launch.inputs[0].data, axes, {corner, layers[0]}, buffers[0].data());
      Index weight = first;
      for (std::size_t pass = 0; pass < passes; ++pass) {
        const Index taps = passes == 1 ? count : window[geometry_.passes()[pass]];
        filter_pass(pass, layers, {weights, weight, taps, first > 0}, buffers[pass % 2].data(),
                    buffers[(pass + 1) % 2].data());
        weight += taps;
      }
    }
    copier_.scatter(buffers[passes % 2].data(), axes, brick, launch.result.data);
  }

  /// The weights of one pass over one piece.
  struct Taps {
    const Sum* weights = nullptr;
    Index first = 0;
    Index count = 0;
    bool continues = false;
  };

  void filter_pass(std::size_t pass, const std::vector<Shape>& layers, const Taps& taps,
                   const Held* from, Held* to) const {
    constexpr Index kLongestPlainBox = 8;
    const Stencil& stencil = geometry_.stencil();
    const Axis along = geometry_.passes()[pass];
    const Strides strides = c_strides(layers[pass]);
    const Index length = layers[pass + 1][along] * strides[along];
    const auto divisor = static_cast<Sum>(stencil.windows[pass].divisor);
    const auto filter_rows = [&](const auto& filter) {
      for_each_row(layers[pass + 1], along, strides, [&](Index offset) {
        filter(from + offset, to);
        to += length;
      });
    };
    if (stencil.weighting == Weighting::box && taps.count > kLongestPlainBox) {
      filter_rows(GroupedBox<Sum>(taps.count, strides[along], length, divisor));
      return;
    }
    LineFilter<Sum> filter;
    filter.divisor = divisor;
    filter.continues = taps.continues;
    Shape position(strides.size(), 0);
    for (Index i = 0; i < taps.count; ++i, advance(position, geometry_.piece())) {
      const Sum weight = stencil.weighting == Weighting::box ? 1 : taps.weights[taps.first + i];
      if (stencil.weighting != Weighting::dense) {
        filter.taps.push_back({i * strides[along], weight});
      } else if (weight != 0) {
        filter.taps.push_back(
            {std::inner_product(position.begin(), position.end(), strides.begin(), Index{0}),
             weight});
      }
    }
    filter_rows([&](const Held* row, Held* results) { filter(row, results, length); });
  }

  Geometry geometry_;
  Shape brick_;
  PatchCopier<Held> copier_;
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

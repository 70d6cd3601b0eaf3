#include "kernels/filter/patch.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <span>

#include "kernels/common/dispatch.hpp"
#include "kernels/filter/rounding.hpp"
#include "kernels/scalar/cast.cuh"
#include "kernels/scalar/convert.hpp"

namespace headrace::linear {
namespace {

constexpr Index kShort = 16;  // elements that are not worth a call of their own

/// Where the elements of a patch's rows lie in a row of the tile.
struct Line {
  Line(const TileAxis& along, Index begin, Index end) {
    const bool wraps = along.border == Border::wrap;
    const Index inside_begin = wraps ? begin : std::clamp(-along.first, begin, end);
    Index inside_end = wraps ? end : std::clamp(along.extent - along.first, begin, end);
    if ((inside_end - inside_begin) * along.input_stride < kShort) inside_end = inside_begin;
    const auto list = [&](Index from, Index to, std::vector<int>& offsets) {
      for (Index position = from; position < to; ++position) {
        const int offset = along.input_offset(position);
        for (int i = 0; i < along.input_stride; ++i)
          offsets.push_back(offset < 0 ? -1 : offset + i);
      }
    };
    list(begin, inside_begin, before);
    list(inside_end, end, after);
    inside = (inside_end - inside_begin) * along.input_stride;
    inside_offset = inside > 0 ? along.input_offset(inside_begin) : 0;
  }

  std::vector<int> before;  // negative in a constant border
  Index inside_offset = 0;
  Index inside = 0;
  std::vector<int> after;
};

/// The offsets of a patch's rows, which are its axes before `end`. Negative in a constant border.
std::vector<int> rows_of(const std::vector<TileAxis>& axes, const Patch& patch, Axis end) {
  std::vector<int> rows{0};
  for (Axis axis = 0; axis < end; ++axis) {
    std::vector<int> longer;
    for (const int row : rows) {
      for (Index i = 0; i < patch.shape[axis]; ++i) {
        const int offset = axes[axis].input_offset(patch.corner[axis] + i);
        longer.push_back(row < 0 || offset < 0 ? -1 : row + offset);
      }
    }
    rows = std::move(longer);
  }
  return rows;
}

template <class In, class Held>
Held* pick(const void* row, std::span<const int> offsets, Held outside, Held* to) {
  for (const int offset : offsets) {
    *to++ = offset < 0 ? outside : scalar::cast<Held>(static_cast<const In*>(row)[offset]);
  }
  return to;
}

ScalarFunction::Loop conversion(DType from, DType to) {
  return from == to ? nullptr : cast_function(from, to).loop;
}

/// To a short integer, it also rounds.
template <class Held>
ScalarFunction::Loop storing(const Stencil& stencil) {
  return visit_dtype(stencil.result, [&]<class Out>() -> ScalarFunction::Loop {
    if constexpr (ShortInteger<Out>) {
      return [](void* result, const void* const* arguments, Index count) {
        const auto* from = static_cast<const Held*>(arguments[0]);
#pragma omp simd
        for (Index i = 0; i < count; ++i) static_cast<Out*>(result)[i] = round_to<Out>(from[i]);
      };
    }
    return conversion(stencil.held, stencil.result);
  });
}

template <class Held>
void convert(ScalarFunction::Loop conversion, const void* from, void* to, Index count) {
  if (conversion == nullptr) {
    std::memcpy(to, from, count * sizeof(Held));
  } else {
    conversion(to, &from, count);
  }
}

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

}  // namespace

template <Real Held>
PatchCopier<Held>::PatchCopier(const Stencil& stencil)
    : input_(stencil.input),
      outside_(static_cast<Held>(stencil.outside)),
      result_(stencil.result),
      load_(conversion(stencil.input, stencil.held)),
      store_(storing<Held>(stencil)) {}

template <Real Held>
void PatchCopier<Held>::gather(const std::byte* input, const std::vector<TileAxis>& axes,
                               const Patch& patch, Held* to) const {
  // A short last axis with no window, such as an image's colours, is part of the line.
  const TileAxis& last = axes.back();
  const bool joins =
      axes.size() > 1 && last.size == 1 && last.count == patch.shape.back() && last.count < kShort;
  const Axis along = axes.size() - (joins ? 2 : 1);
  const Line line(axes[along], patch.corner[along], patch.corner[along] + patch.shape[along]);
  const Index length = patch.shape[along] * axes[along].input_stride;
  const auto pick_border = visit_dtype(input_, []<class In>() { return &pick<In, Held>; });
  const Index bytes = size_of(input_);
  for (const int offset : rows_of(axes, patch, along)) {
    if (offset < 0) {
      to = std::fill_n(to, length, outside_);
      continue;
    }
    const std::byte* row = input + (offset * bytes);
    to = pick_border(row, line.before, outside_, to);
    if (line.inside > 0) convert<Held>(load_, row + (line.inside_offset * bytes), to, line.inside);
    to = pick_border(row, line.after, outside_, to + line.inside);
  }
}

template <Real Held>
void PatchCopier<Held>::scatter(Held* values, const std::vector<TileAxis>& axes, const Patch& patch,
                                std::byte* result) const {
  if (!is_inexact(result_) && !is_short_integer(result_))
    round_to_nearest(std::span(values, volume(patch.shape)));
  Strides strides;
  for (Axis axis = 0; axis < axes.size(); ++axis) {
    strides.push_back(axes[axis].result_stride * size_of(result_));
    result += patch.corner[axis] * strides.back();
  }
  Axis along = axes.size() - 1;
  while (along > 0 && patch.shape[along] == axes[along].count) --along;
  const Index length = patch.shape[along] * axes[along].result_stride;
  for_each_row(patch.shape, along, strides, [&](Index offset) {
    convert<Held>(store_, values, result + offset, length);
    values += length;
  });
}

template class PatchCopier<float>;
template class PatchCopier<double>;

}  // namespace headrace::linear

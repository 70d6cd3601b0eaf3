#include "kernels/fft/transform.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/base/alignment.hpp"
#include "kernels/common/dispatch.hpp"
#include "kernels/common/headers.hpp"
#include "kernels/fft/kernels.hpp"
#include "kernels/scalar/convert.hpp"

namespace headrace {
namespace {

class Fourier final : public Operator {
 public:
  Fourier(Signature signature, const FourierRecipe& recipe)
      : Operator(std::move(signature)), recipe_(recipe) {}

  [[nodiscard]] Index scratch_bytes(const TileShapes& largest) const override {
    return std::max(FourierScratch(recipe_, lines_in(largest)).bytes(),
                    cpu_fourier_scratch(recipe_.length));
  }

  [[nodiscard]] std::unique_ptr<Kernel> kernel(
      [[maybe_unused]] Device& device, [[maybe_unused]] const KernelSpec& spec) const override {
    if constexpr (kCudaBuilt) {
      if (CudaDevice* cuda = device.cuda()) {
        return cuda_fourier(*cuda, recipe_, lines_in(spec.largest));
      }
    }
    return cpu_fourier(recipe_);
  }

 private:
  [[nodiscard]] Index lines_in(const TileShapes& tiles) const {
    return volume(tiles.result) / recipe_.given();
  }

  FourierRecipe recipe_;
};

FourierLines lines_of(const TileView& tile, Axis axis, Index real_length) {
  const Shape shape = shape_of(tile.box);
  return {.data = tile.data,
          .length = static_cast<unsigned>(shape[axis]),
          .inner = static_cast<unsigned>(c_strides(shape)[axis]),
          .first = 0,
          .count = static_cast<unsigned>(volume(shape) / shape[axis]),
          .real_length = static_cast<unsigned>(real_length)};
}

}  // namespace

FourierLines FourierRecipe::input_lines(const Launch& launch) const {
  return lines_of(launch.inputs[0], axis, kind == Kind::to_real ? length : 0);
}

FourierLines FourierRecipe::result_lines(const Launch& launch) const {
  return lines_of(launch.result, axis, 0);
}

bool is_smooth(Index length, Index largest) {
  for (Index factor = 2; factor <= largest; ++factor) {
    while (length % factor == 0) length /= factor;
  }
  return length == 1;
}

FourierScratch::FourierScratch(const FourierRecipe& recipe, Index lines) {
  constexpr Index kGroupBytes = 64 * kMiB;
  constexpr Index kFewestGroups = 4;  // which keeps the scratch smaller than the tile
  const Index line_bytes = recipe.length * size_of(recipe.complex_dtype);
  group = ceil_div(lines, std::max(ceil_div(lines * line_bytes, kGroupBytes), kFewestGroups));
  stage_bytes = round_up(group * line_bytes, kBufferAlignment);
  // The bounds that cuFFT's manual gives. Other lengths become a longer convolution.
  work_bytes = stage_bytes * (is_smooth(recipe.length, 7) ? 1 : 8);
}

KernelSource line_copy_source(DType from, DType to) {
  return {fmt::format(R"(#include "kernels/fft/lines.cuh"
using namespace headrace;
extern "C" __global__ void copy(const __grid_constant__ LineCopy lines) {{
  copy_lines<{}, {}>(lines);
}}
)",
                      type_name(from), type_name(to)),
          embedded_headers()};
}

const Node* fourier_transform(Graph& graph, const Node* input, const FourierTransform& transform) {
  constexpr std::array kNames{"fft", "ifft", "rfft", "irfft"};
  const auto& [kind, axis, length, scale] = transform;
  const bool is_single = real_dtype(input->dtype) == DType::float32;
  const FourierRecipe recipe{transform, is_single ? DType::complex64 : DType::complex128};
  Shape shape = input->shape;
  shape[axis] = std::min(shape[axis], transform.taken());
  input = graph.view(input, identity_map(shape.size()), shape);
  shape[axis] = transform.given();
  check_shape(shape);
  if (volume(input->shape) == 0) return filled(graph, 0, recipe.result_dtype(), shape);
  if (length == 1) return cast(graph, input, recipe.result_dtype());

  Signature signature{.name = kNames.at(static_cast<std::size_t>(kind)),
                      .settings = fmt::format("{} {} {}", axis, length, scale),
                      .dtype = recipe.result_dtype(),
                      .shape = shape,
                      .rules = {leading_rules(shape.size(), shape.size())},
                      .whole_axes = {axis},
                      .operations = 32 * std::log2(length)};
  signature.rules[0][axis] = {};
  return graph.apply(std::make_shared<Fourier>(std::move(signature), recipe), {input});
}

}  // namespace headrace

#include "kernels/matmul/gemm.hpp"
#include "core/base/alignment.hpp"

#include <algorithm>
#include <utility>

namespace headrace {
namespace {

constexpr Index kMostParts = 2048;
constexpr Index kMostPartSums = Index{1} << 22;

Factor dense_factor(const FactorForm& form, Index rows, Index columns) {
  return {.pitch = form.transposed ? rows : columns,
          .stride = form.has_batch ? rows * columns : 0,
          .transposed = form.transposed,
          .conjugated = form.conjugated};
}

Index most_parts(const ProductForm& form, Index k, Index shortest) {
  const Index parts = std::min(k / shortest, kMostParts);
  return form.a.has_batch || form.b.has_batch || parts < 2 ? 0 : parts;
}

}  // namespace

Gemm::Gemm(const ProductForm& form, const Shape& a_tile, const Shape& result_tile)
    : dtype(form.dtype), to_dtype(form.dtype) {
  auto extent = result_tile.rbegin();
  if (!form.b.is_vector) n = *extent++;
  if (!form.a.is_vector) m = *extent;
  batch = volume(result_tile) / (m * n);
  k = a_tile.end()[form.a.transposed && !form.a.is_vector ? -2 : -1];
  a = dense_factor(form.a, m, k);
  b = dense_factor(form.b, k, n);
}

Gemm::Gemm(const ProductForm& form, const Launch& launch)
    : Gemm(form, shape_of(launch.inputs[0].box), shape_of(launch.result.box)) {
  a.data = launch.inputs[0].data;
  b.data = launch.inputs[1].data;
  is_mirrored = form.is_gram && launch.inputs[0].box == launch.inputs[1].box;
  if (!launch.first) carried = launch.state;
  to = launch.last ? launch.result.data : launch.state;
  if (!launch.last) to_dtype = form.sum_dtype();
}

Gemm Gemm::stacked() const {
  Gemm tall = *this;
  if (b.stride == 0 && !a.transposed) tall.m *= std::exchange(tall.batch, 1);
  return tall;
}

Gemm Gemm::matrices(Index first, Index count) const {
  Gemm some = *this;
  some.batch = count;
  some.a.data += first * a.stride * size_of(dtype);
  some.b.data += first * b.stride * size_of(dtype);
  some.to += first * m * n * size_of(to_dtype);
  if (carried != nullptr) some.carried += first * m * n * size_of(promote(dtype, DType::float32));
  return some;
}

Index shortest_part(const ProductForm& form) {
  // cuBLAS also cuts k where results are few, which lowers the error that `split` must not exceed.
  return form.precision == Precision::split ? 256 : 2048;
}

Index part_bytes(const ProductForm& form, const Gemm& largest) {
  const Index sums = largest.results() * most_parts(form, largest.k, shortest_part(form));
  return round_up(std::min(sums, kMostPartSums) * size_of(form.sum_dtype()), kBufferAlignment);
}

GemmParts::GemmParts(const ProductForm& form, const Gemm& whole, Index shortest,
                     std::byte* scratch) {
  constexpr Index kAlignedDepth = 128;
  const Index most = std::min(most_parts(form, whole.k, shortest), kMostPartSums / whole.results());
  if (most < 2) return;

  Gemm part = whole;
  part.k = round_up(ceil_div(whole.k, most), kAlignedDepth);
  part.a.stride = part.k * whole.a.column_step();
  part.b.stride = part.k * whole.b.row_step();
  part.carried = nullptr;
  part.to = scratch;
  part.to_dtype = form.sum_dtype();
  count = ceil_div(whole.k, part.k);
  products.push_back(part.matrices(0, whole.k / part.k));
  if (whole.k % part.k != 0)
    products.emplace_back(part.matrices(count - 1, 1)).k = whole.k % part.k;
}

}  // namespace headrace

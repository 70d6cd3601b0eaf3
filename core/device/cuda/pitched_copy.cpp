#include "core/device/cuda/pitched_copy.hpp"

#include <limits>
#include <span>

#include "core/device/cuda/check.hpp"

namespace headrace {
namespace {

using Stretch = BoxCopy::Stretch;

/// What one call moves. Strides count bytes.
struct Slab {
  Index width = 0;
  Stretch rows;
  Stretch planes;
};

void enqueue(cudaStream_t stream, std::byte* to, const std::byte* from, const Slab& slab) {
  const auto pitched = [&](const std::byte* data, Index row, Index plane) {
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): CUDA has one type for both sides.
    return cudaPitchedPtr{const_cast<std::byte*>(data), static_cast<std::size_t>(row),
                          static_cast<std::size_t>(slab.width),
                          static_cast<std::size_t>(plane / row)};
  };
  cudaMemcpy3DParms copy{};
  copy.srcPtr = pitched(from, slab.rows.from, slab.planes.from);
  copy.dstPtr = pitched(to, slab.rows.to, slab.planes.to);
  copy.extent = {static_cast<std::size_t>(slab.width), static_cast<std::size_t>(slab.rows.count),
                 static_cast<std::size_t>(slab.planes.count)};
  copy.kind = cudaMemcpyDefault;
  check_cuda(cudaMemcpy3DAsync(&copy, stream), "to queue a copy");
}

void enqueue_each(cudaStream_t stream, std::byte* to, const std::byte* from, const Slab& slab,
                  std::span<const Stretch> outer) {
  if (outer.empty()) {
    enqueue(stream, to, from, slab);
    return;
  }
  for (Index i = 0; i < outer.front().count; ++i) {
    enqueue_each(stream, to + (i * outer.front().to), from + (i * outer.front().from), slab,
                 outer.subspan(1));
  }
}

}  // namespace

void enqueue_box_copy(cudaStream_t stream, std::byte* to, const std::byte* from,
                      const BoxCopy& shape) {
  constexpr Index kLongestPitch = std::numeric_limits<int>::max();
  const Index size = shape.element_bytes();
  std::vector<Stretch> rest;
  for (const Stretch& next : shape.stretches()) {
    rest.push_back({next.count, next.to * size, next.from * size});
  }
  const auto take_if = [&](const auto& suits, Stretch otherwise) {
    if (rest.empty() || !suits(rest.back())) return otherwise;
    const Stretch taken = rest.back();
    rest.pop_back();
    return taken;
  };

  Slab slab;
  slab.width =
      size * take_if([&](auto& next) { return next.to == size && next.from == size; }, {}).count;
  slab.rows = take_if([&](auto& next) { return std::max(next.to, next.from) <= kLongestPitch; },
                      {1, slab.width, slab.width});
  const Stretch& rows = slab.rows;
  slab.planes = take_if(
      [&](auto& next) {
        return rows.count > 1 && next.to % rows.to == 0 && next.from % rows.from == 0;
      },
      {1, rows.count * rows.to, rows.count * rows.from});
  enqueue_each(stream, to, from, slab, rest);
}

}  // namespace headrace

#include <gtest/gtest.h>

#include <array>
#include <numeric>

#include "kernels/knn/search.hpp"
#include "tests/support/compiling_device.hpp"

namespace headrace {
namespace {

// The merge, the sketches, the sieve, the exact scores, and the chain that unpacks a result.
constexpr std::size_t kSources = 5;

TEST(Knn, CompilesForTheOldestArchitecture) {
  EXPECT_EQ(compile({"knn(x, y, 10)[1]"}, DType::float32, 80, {{4096, 128}, {9, 128}}), kSources);
}

TEST(Knn, CompilesForBytes) {
  EXPECT_EQ(compile({"knn(x, y, 10, 'ip')[1]"}, DType::uint8, 90, {{4096, 48}, {9, 48}}), kSources);
}

TEST(Knn, CompilesForAnOddDimension) {
  EXPECT_EQ(compile({"knn(x, y, 1024, 'cosine')[0]"}, DType::float16, 120, {{4096, 3}, {9, 3}}),
            kSources);
}

template <class Container>
TileView view_of(Container& elements, Box box) {
  return {reinterpret_cast<std::byte*>(elements.data()), std::move(box)};
}

TEST(Knn, CountsRowsPast32Bits) {
  constexpr Index kStart = (Index{1} << 33) - 41;
  std::array<float, 100> base{};
  std::iota(base.begin(), base.end(), 0.0F);
  std::array query{40.5F};
  std::array<knn::Neighbour, 2> list{};
  const Launch launch{
      .inputs = {view_of(base, {{kStart, 100}, {0, 1}}), view_of(query, whole_box({1, 1}))},
      .result = view_of(list, whole_box({1, 2, 2}))};

  const knn::Recipe recipe{DType::float32, knn::Metric::l2, 1, 2};
  const auto device = open_cpu_device();
  const auto stream = device->make_stream(Urgency::ordinary);
  const auto kernel = cpu_search(recipe, {recipe, 100, 1});
  stream->launch(*kernel, launch);
  stream->record()->wait();
  EXPECT_EQ(list[0].index, kStart + 40);
  EXPECT_EQ(list[1].index, kStart + 41);
  EXPECT_EQ(cost_of(list[1]), 0.25);
}

}  // namespace
}  // namespace headrace

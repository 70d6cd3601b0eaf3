#include <gtest/gtest.h>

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

}  // namespace
}  // namespace headrace

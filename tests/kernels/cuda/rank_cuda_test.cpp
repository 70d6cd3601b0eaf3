#include <gtest/gtest.h>

#include "tests/support/compiling_device.hpp"

namespace headrace {
namespace {

class EveryKey : public testing::TestWithParam<DType> {};

TEST_P(EveryKey, CompilesAsANetworkAndAsAScan) {
  EXPECT_GE(compile({"median_filter(x, (2, 3))", "median_filter(x, 12)"}, GetParam(), 90), 4);
}

INSTANTIATE_TEST_SUITE_P(RankFilters, EveryKey,
                         testing::Values(DType::boolean, DType::float16, DType::uint32,
                                         DType::float64),
                         [](const auto& test) { return std::string(name_of(test.param)); });

TEST(RankFilters, CompileWithoutPackedComparisons) {
  EXPECT_GE(compile({"maximum_filter(x, (1, 20))", "grey_erosion(x, structure=[[1, 2]])",
                     "minimum_filter(x, footprint=eye(12) == 0)"},
                    DType::uint16, 80),
            7);
}

}  // namespace
}  // namespace headrace

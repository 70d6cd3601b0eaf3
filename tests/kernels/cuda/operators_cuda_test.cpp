#include <gtest/gtest.h>

#include "tests/support/compiling_device.hpp"

namespace headrace {
namespace {

class EveryFold : public testing::TestWithParam<DType> {};

TEST_P(EveryFold, CompilesForTheOldestArchitecture) {
  EXPECT_GE(
      compile({"sum(x)", "prod(x)", "mean(x)", "var(x)", "min(x)", "nanargmax(x)"}, GetParam(), 80),
      12);
}

INSTANTIATE_TEST_SUITE_P(Operators, EveryFold,
                         testing::Values(DType::boolean, DType::uint16, DType::float32,
                                         DType::float64, DType::complex64, DType::complex128),
                         [](const auto& test) { return std::string(name_of(test.param)); });

TEST(Operators, CompileForEachArchitecture) {
  for (const int architecture : {80, 90, 100, 120}) {
    EXPECT_GE(compile({"std(uniform_filter(x, (1, 3)) * 2)"}, DType::float32, architecture), 4);
  }
}

}  // namespace
}  // namespace headrace

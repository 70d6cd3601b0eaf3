#include <gtest/gtest.h>

#include "tests/support/compiling_device.hpp"

namespace headrace {
namespace {

TEST(Sorts, CompileForShortAndLongLines) {
  EXPECT_GE(compile({"sort(x)", "argsort(x, None)"}, DType::uint8, 80), 2);
  EXPECT_GE(compile({"argsort(x)", "sort(x, None)"}, DType::float64, 90), 2);
}

TEST(Gathers, CompileForTheWidestElement) {
  EXPECT_GE(compile({"x[:, [3, 0, 2]]"}, DType::complex128, 80), 1);
}

TEST(Tallies, CompileForEdgesAndForDigits) {
  EXPECT_GE(compile({"histogram(x, [0.5, 1], weights=x)[0]", "median(x)"}, DType::float16, 80), 3);
}

}  // namespace
}  // namespace headrace

#include <gtest/gtest.h>

#include "kernels/fft/kernels.hpp"
#include "kernels/matmul/multiplier.hpp"
#include "tests/support/compiling_device.hpp"

namespace headrace {
namespace {

TEST(Products, OfSmallMatricesCompile) {
  EXPECT_EQ(compile({"x.mT.conj() @ x"}, DType::complex64, 90, {{100, 80, 80}}), 1);
  EXPECT_EQ(compile({"x @ y"}, DType::complex128, 80, {{100, 96, 95}, {95, 96}}), 1);
  EXPECT_EQ(compile({"x @ y"}, DType::float32, 120, {{100, 3, 3}, {3}}), 1);
}

TEST(Products, OfThinMatricesCompile) {
  for (const DType dtype : {DType::bfloat16, DType::complex128}) {
    EXPECT_EQ(compile({"x.T @ x"}, dtype, 80, {{100'000, 3}}), 2) << "the product and its sums";
  }
}

TEST(Products, OfSplitOperandsCompile) {
  CompilingDevice device(80);
  EXPECT_TRUE(split_multiplier(device));
  EXPECT_EQ(device.compiled.size(), 1);
}

TEST(FourierTransforms, CopiesOfLinesCompile) {
  CompilingDevice device(80);
  device.function(line_copy_source(DType::float32, DType::complex64), "copy");
  device.function(line_copy_source(DType::complex128, DType::float64), "copy");
  EXPECT_EQ(device.compiled.size(), 2);
}

}  // namespace
}  // namespace headrace

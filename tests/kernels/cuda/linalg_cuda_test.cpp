#include <gtest/gtest.h>

#include "kernels/common/headers.hpp"
#include "tests/support/compiling_device.hpp"

namespace headrace {
namespace {

const std::vector<std::string> kEachKernel{"cho_solve(cholesky(x), y)", "solve(x, y)"};

TEST(Factorisations, CompileForEachDType) {
  for (const DType dtype : {DType::float32, DType::float64, DType::complex64}) {
    EXPECT_GE(compile(kEachKernel, dtype, 80, {{99, 7, 7}, {99, 7, 3}}), 4);
  }
  EXPECT_GE(compile({"cholesky(x, upper=True)", "ldl(x)[0]"}, DType::complex64, 90, {{99, 9, 9}}),
            2);
}

TEST(Factorisations, CompileForTheLargestMatrixHeldOnChip) {
  EXPECT_GE(compile(kEachKernel, DType::complex128, 80, {{9, 96, 96}, {9, 96, 1}}), 4);
}

// Without a GPU, cuSOLVER cannot start, so these are compiled by themselves.
TEST(Factorisations, CompileWhatSurroundsTheLibraries) {
  for (const std::string element : {"float", "Complex<double>"}) {
    const std::string text =
        "#define HEADRACE_ELEMENT " + element + "\n#include \"kernels/linalg/large.cuh\"\n";
    EXPECT_NE(compile_cubin({text, embedded_headers()}, 80).find(".text.store_factors"),
              std::string::npos);
  }
}

}  // namespace
}  // namespace headrace

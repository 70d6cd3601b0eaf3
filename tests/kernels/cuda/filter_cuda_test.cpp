#include <gtest/gtest.h>

#include "tests/support/compiling_device.hpp"

namespace headrace {
namespace {

TEST(LinearFilters, SmallTilesShareAKernel) {
  EXPECT_EQ(compile({"gaussian_filter(x, 1)", "gaussian_filter1d(y, 9, 0)", "sobel(z)"},
                    DType::float32, 80, {{50, 60}, {700}, {5, 6, 7}}),
            1);
}

TEST(LinearFilters, EachKindOfKernelCompiles) {
  EXPECT_EQ(compile({"laplace(x)", "uniform_filter(y, 3)", "uniform_filter1d(z, 300, 0)"},
                    DType::uint16, 80, {{50, 60}, {70}, {400, 3}}),
            4);  // with the cast of laplace's weights
}

TEST(LinearFilters, LargeTilesGetKernelsOfTheirOwn) {
  CompilingDevice device(90);
  const Planned job({"gaussian_filter(x, 1)", "gaussian_filter(x, 2)"}, {{1024, 1024}},
                    gpu_limits(kGiB, 64 * kMiB), DType::float16);
  for (Task task : job.first().tasks) {
    task.spec.largest.result = {1024, 1024};
    EXPECT_TRUE(!task.op || task.op->kernel(device, task.spec));
  }
  EXPECT_EQ(device.compiled.size(), 2);
}

}  // namespace
}  // namespace headrace

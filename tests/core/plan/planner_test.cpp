#include <gmock/gmock.h>

#include <cmath>

#include "core/base/error.hpp"
#include "tests/support/planned.hpp"

namespace headrace {
namespace {

const Shape kVolume{4096, 2048, 2048};
constexpr double kVolumeBytes = 64.0 * kGiB;

TEST(Planner, ReductionsOfOneInputTakeOnePassAndOneRead) {
  const Planned job(
      {"x.mean()", "x.std()", "x.max() - x.min()", "x.sum(axis=0)", "x.argmax(axis=2)"}, {kVolume},
      gpu_limits(8 * kGiB));
  ASSERT_EQ(job.plan.passes.size(), 1);
  EXPECT_EQ(job.first().estimate.read_bytes, kVolumeBytes);
}

TEST(Planner, ViewsOfOneInputShareItsPass) {
  const Planned job(
      {"x.ravel().max()", "x[None].min(axis=1)", "x.T.sum(axis=0)", "x.T.ravel().sum()"}, {kVolume},
      gpu_limits(8 * kGiB));
  ASSERT_EQ(job.plan.passes.size(), 1);
  EXPECT_EQ(job.first().estimate.read_bytes, kVolumeBytes);
}

TEST(Planner, RepeatedStencilsGoThroughTemporariesThatDoNotPileUp) {
  std::vector<std::string> levels{"x * 1"};
  while (levels.size() < 30) {
    levels.push_back(fmt::format("{0}[1:-1, 2:] + {0}[1:-1, :-2] + {0}[2:, 1:-1] + {0}[:-2, 1:-1]",
                                 "r" + std::to_string(levels.size() - 1)));
  }
  const Planned job(levels, {{16384, 16384}}, gpu_limits(kGiB));
  const Plan last = make_plan({job.outputs.back()}, gpu_limits(kGiB));
  EXPECT_GT(last.passes.size(), 4);
  EXPECT_LE(last.peak_temporary_bytes, 2 * kGiB);
}

TEST(Planner, AChannelOfAnImageGetsLargeTiles) {
  const Planned job({"x[:, 0]"}, {{kGiB, 3}}, gpu_limits(8 * kGiB), DType::uint8);
  EXPECT_GE(job.first().estimate.largest_tile_bytes, 4 * kMiB);
}

TEST(Planner, AChainIsOneKernel) {
  const Planned job({"sum(where(x > y, exp(x - y), 0) * 2)"}, {kVolume, kVolume}, gpu_limits(kGiB));
  EXPECT_EQ(job.first().tasks.size(), 1);
}

TEST(Planner, StandardisingTakesTwoPassesAndNoLargeTemporary) {
  const Planned job({"(x - mean(x)) / std(x)"}, {kVolume}, gpu_limits(8 * kGiB));
  EXPECT_EQ(job.plan.passes.size(), 2);
  EXPECT_LT(job.plan.peak_temporary_bytes, kMiB);
}

TEST(Planner, StandardisingRowsTakesOnePass) {
  const Planned job({"(x - x.mean(axis=-1, keepdims=True)) / x.std(axis=-1, keepdims=True)"},
                    {kVolume}, gpu_limits(kGiB));
  ASSERT_EQ(job.plan.passes.size(), 1);
  EXPECT_EQ(job.first().estimate.read_bytes, kVolumeBytes);
}

TEST(Planner, AFilterFusesWithItsNeighbours) {
  const Planned job({"max(x - uniform_filter(x, 5), axis=0)"}, {kVolume}, gpu_limits(16 * kGiB));
  ASSERT_EQ(job.plan.passes.size(), 1);
  EXPECT_LT(job.first().estimate.read_bytes, 1.25 * kVolumeBytes);
  EXPECT_LT(job.plan.peak_temporary_bytes, kGiB);
}

TEST(Planner, NeighbouringSlicesShareALoad) {
  const Planned job({"x[1:] - x[:-1]"}, {{kGiB}}, gpu_limits(kGiB));
  EXPECT_LT(job.first().estimate.read_bytes, 1.01 * 4 * kGiB);
}

TEST(Planner, SlicesOfAWholeAxisShareALoad) {
  const Planned job({"sort(diff(x, 2))"}, {kVolume}, gpu_limits(kGiB));
  EXPECT_EQ(job.first().estimate.read_bytes, kVolumeBytes);
}

TEST(Planner, HalosThatWrapCountTowardsTheQuarter) {
  const Planned job({"gaussian_filter(x, 2, mode='wrap')"}, {{2048, 1024, 1024}},
                    gpu_limits(8 * kGiB));
  EXPECT_LT(job.first().estimate.read_bytes, 1.25 * 8 * kGiB);
}

TEST(Planner, ASlowDeviceComputesMoreRatherThanWriteATemporary) {
  Limits limits = gpu_limits(8 * kGiB);
  limits.operations_per_second = 5e10;
  for (const char* text :
       {"fftshift(abs(fft2(x)), (1, 2))", "gaussian_filter(x, 4, mode='wrap')"}) {
    EXPECT_EQ(Planned({text}, {{2000, 1024, 1024}}, limits).plan.peak_temporary_bytes, 0) << text;
  }
}

TEST(Planner, ASliceReadsOnlyItsElements) {
  const Planned job({"(x * 2)[::-4, 7, 100:200]"}, {kVolume}, gpu_limits(kGiB));
  EXPECT_EQ(job.first().estimate.read_bytes, 1024 * 100 * 4);
}

TEST(Planner, AReshapeOfAFileCostsNothing) {
  const Planned job({"x.reshape(256, 16, -1).mean(axis=1)"}, {kVolume}, gpu_limits(kGiB));
  EXPECT_EQ(job.plan.passes.size(), 1);
  EXPECT_EQ(job.plan.peak_temporary_bytes, 0);
}

TEST(Planner, AProductKeepsItsResultOnTheDevice) {
  const Shape square{32768, 32768};
  const Planned job({"x @ y"}, {square, square}, gpu_limits(4 * kGiB));
  const Estimate& estimate = job.first().estimate;
  ASSERT_EQ(job.plan.passes.size(), 1);
  EXPECT_LE(estimate.device_bytes, 4 * kGiB);
  EXPECT_EQ(estimate.written_bytes, 4.0 * kGiB);
  EXPECT_LE(estimate.read_bytes, 32.0 * kGiB);
}

TEST(Planner, AProductTakesTheFewestTilesOfItsResultThatFit) {
  // The result and its state take 8 GiB, so 1 GiB needs 9 tiles, which read each operand 3 times.
  const Shape square{32768, 32768};
  const Planned job({"x @ y"}, {square, square}, gpu_limits(kGiB));
  EXPECT_EQ(job.first().estimate.read_bytes, 3 * 8.0 * kGiB);
}

TEST(Planner, AProductKeepsHalfAFactorWhereThatFitsAndCanStillBeResumed) {
  const Shape square{49152, 49152};
  const Planned job({"x @ y"}, {square, square}, gpu_limits(14 * kGiB), DType::float64);
  EXPECT_LE(job.first().estimate.device_bytes, 14 * kGiB);
  EXPECT_EQ(job.first().estimate.read_bytes, 3 * 18.0 * kGiB);
  EXPECT_THAT(job.first().segments, testing::AllOf(testing::Ge(6), testing::Le(8)));
}

TEST(Planner, TheFirstRoundOfAKeptPanelIsLongEnoughToHideItsLoading) {
  constexpr double kPanelSeconds = 8.0 * kGiB / 20e9;
  const Shape square{65536, 65536};
  const Planned job({"x @ y"}, {square, square}, gpu_limits(14 * kGiB));
  const Sweep& sweep = job.first();
  const auto steps = static_cast<double>(sweep.tiling.count(sweep.tiling.order.back()));
  EXPECT_GT(steps * sweep.estimate.kernel_seconds, kPanelSeconds);
}

TEST(Planner, HalosAddUnderAQuarterWhereTheBudgetAllows) {
  for (const auto& [side, budget] :
       {std::pair<Index, Index>{256, kGiB}, {512, 256 * kMiB}, {2048, kGiB}}) {
    const Planned job({"uniform_filter(x, 17)"}, {Shape(3, side)}, gpu_limits(budget));
    EXPECT_LT(job.first().estimate.read_bytes, 1.25 * 4 * std::pow(side, 3)) << side;
  }
}

TEST(Planner, ATransposeKeepsLongRunsOnBothFiles) {
  const Planned job({"x.T"}, {{500'000, 400'000}}, gpu_limits(kGiB));
  EXPECT_GE(4 * std::ranges::min(job.first().tiling.tile), 8 * kKiB);
}

TEST(Planner, ResultsOfDifferentGridsShareAPassThroughWholeAxes) {
  const Planned job({"x.sum(axis=2)", "uniform_filter(x, (1, 1, 3))[..., :100]"}, {kVolume},
                    gpu_limits(kGiB));
  ASSERT_EQ(job.plan.passes.size(), 1);
  EXPECT_EQ(job.first().estimate.read_bytes, kVolumeBytes);
}

TEST(Planner, FiltersOfOneArrayShareItsLoad) {
  const Planned job({"uniform_filter(x, 3) - uniform_filter(x, (41, 1, 9), mode='wrap')"},
                    {kVolume}, gpu_limits(16 * kGiB));
  EXPECT_LT(job.first().estimate.read_bytes, 1.25 * kVolumeBytes);
}

TEST(Planner, AGramMatrixThatFitsReadsItsArrayOnce) {
  const Planned tall({"x.T @ x"}, {{4'000'000, 4096}}, gpu_limits(kGiB));
  const Planned wide({"x @ x.T"}, {{4096, 4'000'000}}, gpu_limits(kGiB));
  EXPECT_EQ(tall.first().estimate.read_bytes, 4e6 * 4096 * 4);
  EXPECT_EQ(wide.first().estimate.read_bytes, 4e6 * 4096 * 4);
  const Planned cramped({"x.T @ x"}, {{4'000'000, 4096}}, gpu_limits(32 * kMiB));
  EXPECT_LE(cramped.first().estimate.device_bytes, 32 * kMiB);
}

TEST(Planner, AnOperatorNeededInNestedRegionsIsComputedOnce) {
  const Planned job({"(median_filter(x, 3) - median_filter(median_filter(x, 3), 5)).max()"},
                    {kVolume}, gpu_limits(8 * kGiB));
  ASSERT_EQ(job.plan.passes.size(), 1);
  const auto is_filter = [](const Task& task) { return task.op && task.folded.empty(); };
  EXPECT_EQ(std::ranges::count_if(job.first().tasks, is_filter), 2);
}

TEST(Planner, PartsThatWouldMultiplyAreCut) {
  const Planned job({"pad(x, 800, mode='reflect')"}, {{8, 8}}, gpu_limits(kGiB));
  for (const Sweep* sweep : job.plan.sweeps()) EXPECT_LT(sweep->tiles.size(), 300);
}

TEST(Planner, TilesAimAtTheChunk) {
  const Planned job({"x + 1"}, {kVolume}, gpu_limits(kGiB, 10 * kMiB));
  EXPECT_LE(job.first().estimate.largest_tile_bytes, 10 * kMiB);
  EXPECT_GT(job.first().estimate.largest_tile_bytes, 5 * kMiB);
}

TEST(Planner, KernelsStayShortWhateverTheChunk) {
  Limits limits = gpu_limits(kGiB, kMiB);
  limits.operations_per_second = 5e10;
  const Planned job({"sum(sin(x[:, None] * x))"}, {{100'000}}, limits);
  EXPECT_LE(job.first().estimate.kernel_seconds, 0.05);
}

class BudgetTooSmall : public testing::TestWithParam<const char*> {};

TEST_P(BudgetTooSmall, NamesOneThatWouldDo) {
  Limits limits = gpu_limits(kKiB);
  limits.shared = true;
  std::string message;
  try {
    const Planned refused({GetParam()}, {{500, 500}}, limits);
  } catch (const Error& error) {
    EXPECT_EQ(error.kind, ErrorKind::budget);
    message = error.what();
  }
  const std::size_t start = message.find("; ");
  ASSERT_THAT(message, testing::EndsWith("KiB would do"));
  limits.device_budget = std::stol(message.substr(start + 2)) * kKiB;
  const Planned accepted({GetParam()}, {{500, 500}}, limits);
  for (const Sweep* sweep : accepted.plan.sweeps()) {
    EXPECT_LE(sweep->estimate.device_bytes, limits.usable_bytes());
  }
}

INSTANTIATE_TEST_SUITE_P(Planner, BudgetTooSmall,
                         testing::Values("x + 1", "x @ x", "uniform_filter(x, 31)",
                                         "x / x.std(axis=0)"));

}  // namespace
}  // namespace headrace

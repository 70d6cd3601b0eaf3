#include <gmock/gmock.h>

#include <random>

#include "core/array/cells.hpp"
#include "core/base/error.hpp"
#include "tests/support/planned.hpp"

namespace headrace {
namespace {

const Shape kVolume{1000, 2000, 3000};

Planned planned(const std::vector<std::string>& expressions, const Chunks& chunks,
                Index budget = 8 * kGiB) {
  return {expressions, {kVolume}, gpu_limits(budget), DType::float32, chunks};
}

TEST(Cells, HoldEachIndexOnceAndSplitNoChunk) {
  std::seed_seq seed{4};
  std::mt19937 random(seed);
  const auto between = [&](Index low, Index high) {
    return std::uniform_int_distribution<Index>(low, high)(random);
  };
  for (int trial = 0; trial < 300; ++trial) {
    const Box box{{between(-9, 9), between(1, 12), between(1, 7)},
                  {between(0, 9), between(1, 12), between(1, 3)}};
    const Shape chunks{between(1, 5), between(1, 5)};
    const Index most = between(1, 6);
    const Cells cells(box, chunks, trial % 2 == 0 ? AxisOrder{0, 1} : AxisOrder{1, 0}, most);

    std::vector<int> visits(volume(shape_of(box)), 0);
    std::map<Shape, Index> owners;
    for (Index number = 0; number < cells.count(); ++number) {
      const BoxPart cell = cells[number];
      ASSERT_GT(volume(shape_of(cell.box)), 0);
      EXPECT_LE(volume(shape_of(cell.box)), most * volume(chunks));
      Shape at(2, 0);
      for (bool more = true; more; more = advance(at, shape_of(cell.box))) {
        Shape chunk(2);
        for (Axis axis = 0; axis < 2; ++axis) {
          const Index index = cell.box[axis].start + (at[axis] * cell.box[axis].step);
          EXPECT_EQ(index, box[axis].start + ((cell.corner[axis] + at[axis]) * box[axis].step));
          chunk[axis] = floor_div(index, chunks[axis]);
        }
        EXPECT_EQ(owners.try_emplace(chunk, number).first->second, number);
        ++visits.at(cell.offset(c_strides(shape_of(box))) + (at[0] * box[1].count) + at[1]);
      }
    }
    EXPECT_THAT(visits, testing::Each(1));
  }
}

TEST(ChunkedPlan, DecodesEachChunkOnce) {
  for (const char* expression : {"x * 2", "x.sum()", "x.mean(axis=0)", "x.T", "x[::-1]"}) {
    const Planned job = planned({expression}, {.input = {50, 125, 120}});
    EXPECT_GT(job.first().steps(), 8) << expression;
    EXPECT_EQ(job.first().estimate.surplus_bytes, 0) << expression;
  }
}

TEST(ChunkedPlan, GivesEachOutputChunkOneWriter) {
  const Shape chunks{70, 33, 500};
  const Planned job = planned({"x + 1"}, {{1, 2000, 3000}, chunks}, 16 * kGiB);
  const Tiling& tiling = job.first().tiling;
  EXPECT_GT(tiling.steps(), 1);
  for (Axis loop = 0; loop < 3; ++loop) {
    EXPECT_TRUE(tiling.tile[loop] % chunks[loop] == 0 || tiling.count(loop) == 1) << loop;
  }
  EXPECT_EQ(job.first().estimate.surplus_bytes, 0);
}

TEST(ChunkedPlan, HalosDoNotMultiplyTheDecoding) {
  const Estimate estimate =
      planned({"gaussian_filter(x, 2)"}, {.input = {64, 128, 128}}, 32 * kGiB).first().estimate;
  EXPECT_LT(estimate.surplus_bytes, estimate.read_bytes);
}

TEST(ChunkedPlan, NeverReadsAChunkedOutputBack) {
  const Planned job = planned({"x.mean(axis=0)", "(x - r0).max()"}, {.output = {100, 100}}, kGiB);
  ASSERT_GT(job.plan.passes.size(), 1);
  for (const Sweep* sweep : job.plan.sweeps()) {
    for (const Tile& tile : sweep->tiles)
      EXPECT_TRUE(!tile.source || tile.source->layout.is_flat());
  }
}

TEST(ChunkedPlan, RefusesAnOutputChunkThatCannotFit) {
  EXPECT_THROW(planned({"x"}, {.output = {500, 1000, 1000}}, kGiB), Error);
}

}  // namespace
}  // namespace headrace

#include <gmock/gmock.h>

#include "tests/support/planned.hpp"

namespace headrace {
namespace {

const Limits kLargeDevice = gpu_limits(62 * kGiB);

TEST(Overlap, ALargeJobHasEnoughTilesHoweverMuchMemoryThereIs) {
  for (const Index planes : {512, 4096}) {
    for (const char* expression : {"x + 1", "x.std()", "x.T", "x.mT", "x.sum(axis=0)",
                                   "gaussian_filter(x, 2)", "median_filter(x, 5)"}) {
      const Planned job({expression}, {{planes, 2048, 2048}}, kLargeDevice, DType::uint16);
      EXPECT_GE(job.first().steps(), 16) << expression << " of " << planes << " planes";
    }
  }
  EXPECT_GE(Planned({"x.T"}, {{32768, 32768}}, kLargeDevice).first().steps(), 16);
}

TEST(Overlap, AMiddlingJobHasTilesThatKeepAllThreadsAtWork) {
  const Planned job({"x + y"}, {{1024, 65536}, {1024, 65536}}, kLargeDevice);
  EXPECT_GE(job.first().estimate.largest_tile_bytes, 32 * kMiB);
  EXPECT_GE(job.first().steps(), 8);
}

TEST(Overlap, AMiddlingSearchBeginsBeforeAllItsRowsAreRead) {
  for (const Index rows : {1'600'000, 3'200'000, 6'400'000}) {
    const Planned job({"knn(x, y, 10)[0]", "knn(x, y, 10)[1]"}, {{rows, 128}, {10'000, 128}},
                      kLargeDevice, DType::uint8);
    EXPECT_LE(job.first().estimate.largest_tile_bytes, rows * 128 / 4) << rows;
  }
}

TEST(Overlap, MoreTilesAreNotBoughtWithWideHalos) {
  const Planned job({"gaussian_filter(x, 8)"}, {{512, 2048, 2048}}, kLargeDevice, DType::uint16);
  EXPECT_GE(job.first().steps(), 6);
  EXPECT_LT(job.first().estimate.read_bytes, 1.25 * 4 * kGiB);
}

TEST(Overlap, ASmallProductHasTheTilesOfTheSerialBaselineAndReadsItsFactorsOnce) {
  Limits serial = kLargeDevice;
  serial.buffers = 1;
  for (const Index n : {1024, 2048, 4096, 8192}) {
    const Planned job({"x @ y"}, {{n, n}, {n, n}}, kLargeDevice);
    const Planned baseline({"x @ y"}, {{n, n}, {n, n}}, serial);
    EXPECT_EQ(job.first().tiling.tile, baseline.first().tiling.tile) << n;
    EXPECT_EQ(job.first().estimate.read_bytes, 8 * n * n) << n;
  }
}

}  // namespace
}  // namespace headrace

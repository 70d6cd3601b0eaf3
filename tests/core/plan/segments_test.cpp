#include "core/plan/segments.hpp"

#include <gmock/gmock.h>

#include "tests/support/planned.hpp"

namespace headrace {
namespace {

void expect_even_segments(const Sweep& sweep) {
  Index steps = 0;
  for (Index segment = 0; segment < sweep.segments; ++segment) {
    EXPECT_LE(steps_of_segment(sweep, segment), sweep.steps() / 4);
    steps += steps_of_segment(sweep, segment);
  }
  EXPECT_EQ(steps, sweep.steps());
}

TEST(Segments, NoneIsMuchOfAPassOfHundredsOfTiles) {
  for (const Shape& shape : {Shape{300, 512, 512}, Shape{2, 6000, 6000}, Shape{40, 1400, 1400}}) {
    for (const char* expression : {"x * 2", "x.var()", "x.mean(axis=0)", "x.std(axis=0)",
                                   "x.max(axis=1)", "x.sum(axis=(1, 2))", "x[0] @ x[1]"}) {
      SCOPED_TRACE(fmt::format("{} of {}", expression, to_string(shape)));
      const Planned job({expression}, {shape}, gpu_limits(kGiB, kMiB));
      if (job.first().steps() >= 100) expect_even_segments(job.first());
    }
  }
}

TEST(Segments, HaveWholeTheShardsThatTilesCut) {
  const Planned job({"x * 2"}, {{1000, 1024}}, gpu_limits(kGiB, 16 * kKiB));
  Sweep sweep = job.first();
  divide(sweep, {}, {{0, {90, 1024}}});
  ASSERT_GT(sweep.segments, 1);
  for (Index segment = 0; segment < sweep.segments; ++segment) {
    EXPECT_EQ(tiles_of_segment(sweep, 0, segment).start * sweep.tiling.tile[0] % 90, 0);
    EXPECT_EQ(tiles_of_segment(sweep, 1, segment).count, sweep.tiling.count(1));
  }
}

}  // namespace
}  // namespace headrace

#include "proto/timeline.hpp"

#include <gtest/gtest.h>

namespace headrace::proto {
namespace {

Strip reading(double start, double step, int bins, double share) {
  Strip strip{.start = start, .step = step};
  for (int figure = 0; figure < 5 * bins; ++figure) strip.append(figure % 5 == 0 ? share : 0);
  return strip;
}

TEST(Timeline, JoinsTwoStaysOfAWorkerWithTheGapBetween) {
  const Strip both = joined(reading(10, 1.0 / 256, 512, 1), reading(40, 1.0 / 16, 64, 0.5));
  EXPECT_LE(both.levels.size(), 5 * 512);
  EXPECT_DOUBLE_EQ(both.busy_seconds(0, 0, 12), 2);
  EXPECT_EQ(both.busy_seconds(0, 12, 40), 0);
  EXPECT_DOUBLE_EQ(both.busy_seconds(0, 40, 99), 2);
  EXPECT_EQ(both.busy_seconds(1, 0, 99), 0);
}

TEST(Timeline, ReadsVersion1AndPassesOverLaterOnes) {
  const char* const stored =
      R"({"version":1,"origin":7.5,"strips":[[8.0,0.5,"Z(A(((((((","cpu"]]})";
  const Timeline timeline = timeline_from(stored);
  ASSERT_EQ(timeline.strips.size(), 1);
  EXPECT_EQ(timeline.strips[0].end(), 9);
  EXPECT_EQ(timeline.strips[0].busy_seconds(0, 0, 9), 0.5);
  EXPECT_EQ(timeline.strips[0].busy_seconds(2, 8.25, 9), 0.125);
  EXPECT_EQ(stored_form(timeline), stored);
  EXPECT_TRUE(timeline_from(R"({"version":2})").strips.empty());
}

}  // namespace
}  // namespace headrace::proto

#include "core/pipeline/busy_bins.hpp"

#include <gtest/gtest.h>

#include "core/pipeline/meter.hpp"

namespace headrace {
namespace {

/// In the bins that start between the two times.
double busy(const BusyBins& timeline, Stage stage, double from, double to) {
  double seconds = 0;
  double start = timeline.start();
  for (const PerStage<double>& bin : timeline.bins()) {
    if (from <= start && start < to) seconds += bin[stage];
    start += timeline.width();
  }
  return seconds;
}

TEST(BusyBins, KeepAMillionOperationsInTheirPlaces) {
  constexpr double kTick = 1.0 / 1024;
  BusyBins timeline;
  for (int tick = 0; tick < 1024 * 1024; ++tick) {
    const int is_late = tick >= 512 * 1024 ? 1 : 0;
    const double start = 4097 + tick * kTick;
    timeline.add(start, start + kTick / 2, {3, 0, 0, 0, is_late});
  }
  EXPECT_LE(std::ssize(timeline.bins()), BusyBins::kMostBins);
  EXPECT_GT(std::ssize(timeline.bins()), BusyBins::kMostBins / 2);
  EXPECT_EQ(busy(timeline, kRead, 0, 1e6), 512);
  EXPECT_EQ(busy(timeline, kCompute, 0, 1e6), 0);
  EXPECT_EQ(busy(timeline, kWrite, 0, 4608), 0);
  EXPECT_EQ(busy(timeline, kWrite, 4608, 4612), 1.5);
}

TEST(BusyBins, OfAnyWidthAddUpInEitherOrder) {
  BusyBins brief;
  brief.add(100, 100.0078125, {1, 0, 0, 0, 0});
  BusyBins lasting;
  lasting.add(200, 264, {0, 0, 1, 0, 0});
  for (auto [sum, other] : {std::pair(brief, lasting), std::pair(lasting, brief)}) {
    sum.add(other);
    EXPECT_EQ(sum.width(), 0.5);
    EXPECT_EQ(busy(sum, kRead, 100, 100.5), 0.0078125);
    EXPECT_EQ(busy(sum, kCompute, 200, 264), 64);
    sum.limit_to(2);
    EXPECT_EQ(busy(sum, kCompute, 0, 1e6), 64);
  }
}

TEST(BusyBins, CountSpansThatOverlapOnce) {
  Meter meter;
  const auto first = meter.issue(1);
  const auto end = [&](Meter::Ticket ticket, const TimedSpan& span) {
    meter.add(span);
    meter.complete(ticket);
  };
  end(meter.issue(2), {kRead, 2, 4});
  end(first, {kRead, 1, 3});
  end(meter.issue(6), {kWrite, 6, 7});
  JobUsage usage;
  add_sweep(usage, meter);
  EXPECT_EQ(busy(usage.timeline, kRead, 1, 4), 3);
  EXPECT_EQ(busy(usage.timeline, kRead, 4, 8), 0);
  EXPECT_EQ(busy(usage.timeline, kWrite, 6, 7), 1);
}

}  // namespace
}  // namespace headrace

#include <gtest/gtest.h>

#include <array>

#include "core/base/error.hpp"
#include "core/pipeline/arena.hpp"
#include "core/pipeline/meter.hpp"
#include "core/pipeline/sizing.hpp"

namespace headrace {
namespace {

TEST(Meter, CountsEachMomentOnceWhateverOrderSpansEndIn) {
  Meter meter;
  const std::array<TimedSpan, 4> spans{
      {{kRead, 1, 5, 10}, {kRead, 2, 3, 10}, {kCompute, 4, 7, 20}, {kWrite, 8, 9, 5}}};
  std::vector<Meter::Ticket> tickets;
  tickets.reserve(spans.size());
  for (const TimedSpan& span : spans) tickets.push_back(meter.issue(span.start));
  for (const std::size_t i : {3, 1, 2, 0}) {
    meter.add(spans.at(i));
    meter.complete(tickets[i]);
  }

  JobUsage usage;
  add_sweep(usage, meter);
  EXPECT_EQ(usage.stages[kRead].bytes, 20);
  EXPECT_EQ(usage.stages[kRead].busy_seconds, 4);
  EXPECT_EQ(usage.stages[kRead].overlapped_seconds, 1);
  EXPECT_EQ(usage.stages[kCompute].busy_seconds, 3);
  EXPECT_EQ(usage.stages[kWrite].overlapped_seconds, 0);
  EXPECT_EQ(usage.span_seconds, 8);
  EXPECT_EQ(usage.hidden_seconds, 0);  // one second overlapped, and one was idle
  EXPECT_EQ(usage.hideable_seconds, 4);
}

TEST(Meter, TellsStarvedFromBlocked) {
  using enum Activity;
  Meter meter;
  meter.observe(10, {blocked, starved, working, starved, finished}, kCompute);
  meter.observe(12, {}, std::nullopt);
  meter.observe(20, {}, std::nullopt);
  EXPECT_EQ(meter.stages()[kRead].blocked_seconds, 2);
  EXPECT_EQ(meter.stages()[kRead].starved_seconds, 0);
  EXPECT_EQ(meter.stages()[kH2D].starved_seconds, 2);
  EXPECT_EQ(meter.stages()[kCompute].limiting_seconds, 2);
  EXPECT_EQ(meter.stages()[kWrite].starved_seconds, 0);
}

TEST(Arena, NeverLendsPastItsEndAndReusesGaps) {
  std::array<std::byte, 100> memory{};
  Arena arena(memory);
  Lease first = arena.lease(40);
  const Lease second = arena.lease(40);
  EXPECT_FALSE(arena.lease(21));
  first.reset();
  EXPECT_FALSE(arena.lease(41));
  EXPECT_EQ(arena.lease(40).get(), memory.data());
  EXPECT_EQ(arena.lease(10, 50).get(), &memory[80]);
  EXPECT_EQ(arena.used(), 40);
}

TEST(Staging, StaysWithinTheBudgetAtEveryDepth) {
  for (Index budget = 64 * kKiB; budget < 4 * kGiB; budget = (budget * 3 / 2) + 1) {
    for (const Index depth : {1, 3, 7}) {
      const Staging staging = size_staging(budget, depth, 16);
      EXPECT_LE(staging.pinned_bytes(), budget);
      EXPECT_EQ(staging.buffers, depth * staging.threads);
      EXPECT_GE(staging.buffer_bytes, 4 * kKiB);
    }
  }
  EXPECT_THROW(size_staging(27 * kKiB, 3, 16), Error);
  EXPECT_EQ(size_staging(28 * kKiB, 3, 16).pinned_bytes(), 28 * kKiB);
}

}  // namespace
}  // namespace headrace

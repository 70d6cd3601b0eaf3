#include <gtest/gtest.h>

#include <algorithm>
#include <deque>

#include "core/base/error.hpp"
#include "core/device/cpu/cpu_device.hpp"
#include "core/pipeline/line.hpp"
#include "core/pipeline/share.hpp"

namespace headrace {
namespace {

using enum Priority;

/// Gives the one thread of a stage to the lowest rank, and says who had it.
std::size_t serve(std::deque<Share>& shares, const std::vector<double>& seconds) {
  const auto first = std::ranges::min_element(shares, {}, [](auto& s) { return s.rank(kRead); });
  const std::size_t number = first - shares.begin();
  first->issue(kRead, seconds[number] / 2);
  first->complete(kRead, seconds[number] / 2);
  return number;
}

TEST(Share, TimeIsDividedByWeightHoweverLongTheOperationsAre) {
  Share::Whole whole;
  std::deque<Share> shares;
  for (const Priority priority : {low, normal, high}) shares.emplace_back(whole, priority, false);
  const std::vector<double> seconds{0.02, 0.001, 0.004};
  std::vector<double> had(3);
  for (int turn = 0; turn < 10'000; ++turn) {
    const std::size_t number = serve(shares, seconds);
    had[number] += seconds[number];
  }
  EXPECT_NEAR(had[1] / had[0], 4, 0.5);
  EXPECT_NEAR(had[2] / had[1], 4, 0.5);
}

TEST(Share, ANewcomerOfHighPriorityGoesFirstButAnEndlessRunOfThemStarvesNobody) {
  Share::Whole whole;
  Share patient(whole, low, false);
  int turns = 0;
  for (int round = 0; round < 1700; ++round) {
    Share newcomer(whole, high, true);
    Share& first = newcomer.rank(kRead) < patient.rank(kRead) ? newcomer : patient;
    EXPECT_TRUE(round > 0 || &first == &newcomer);
    turns += &first == &patient ? 1 : 0;
    first.issue(kRead, 0.001);
    first.complete(kRead, 0);
  }
  EXPECT_NEAR(turns, 100, 10);
}

TEST(Share, AnUrgentStreamIsLeftOnceTheOthersAreOwedTheirTurn) {
  Share::Whole whole;
  Share slow(whole, low, false);
  Share quick(whole, high, false);
  EXPECT_EQ(quick.urgency(kCompute, 0.05), Urgency::ordinary);  // there is nothing to pass
  slow.issue(kCompute, 0.05);
  EXPECT_EQ(quick.urgency(kCompute, 0.05), Urgency::raised);
  EXPECT_EQ(Share(whole, normal, true).urgency(kCompute, 0.001), Urgency::highest);
  EXPECT_EQ(Share(whole, low, true).urgency(kCompute, 0.001), Urgency::ordinary);

  int kernels = 0;
  for (; kernels < 100 && !quick.is_ahead_in_kernels(); ++kernels) quick.issue(kCompute, 0.05);
  EXPECT_NEAR(kernels, 16, 1);
  EXPECT_FALSE(slow.is_ahead_in_kernels());
  slow.complete(kCompute, 0);
  EXPECT_FALSE(quick.is_ahead_in_kernels());  // the device is never left idle
}

/// A shared device of 64 KiB, and sweeps that come at times of the test's choosing.
class LineTest : public testing::Test {
 protected:
  Line::Place& come(Priority priority, double time, Index kib = 56, double debt = 0,
                    double seconds = 100) {
    Sweep& sweep = sweeps_.emplace_back();
    sweep.estimate = {.device_bytes = kib * kKiB, .seconds = seconds};
    return places_.emplace_back(line_, sweep, priority, time, debt, [] {});
  }
  void leave(Line::Place& place) {
    place.take();
    line_.admit();
  }

  std::unique_ptr<Device> device_ = open_cpu_device();
  Resources resources_{*device_, 64 * kKiB, {1, 3, kKiB, 64 * kKiB, true}, 1, nullptr};
  Line line_{resources_, {}};
  std::deque<Sweep> sweeps_;
  std::deque<Line::Place> places_;
};

TEST_F(LineTest, PriorityOrdersItUntilOneHasWaitedLong) {
  Line::Place* holder = &come(normal, 0);
  Line::Place& old_low = come(low, 0);
  Line::Place& new_low = come(low, 60);
  Line::Place& new_normal = come(normal, 60);
  Line::Place& new_high = come(high, 60);
  for (Line::Place* next : {&old_low, &new_high, &new_normal, &new_low}) {
    ASSERT_FALSE(next->is_decided());
    leave(*holder);
    ASSERT_TRUE(next->is_decided());
    holder = next;
  }
}

TEST_F(LineTest, OthersPassTheFirstIntoTheLastEighthOfWhichSmallOnesKeepHalf) {
  Line::Place& holder = come(normal, 0, 30);
  Line::Place& first = come(normal, 0);
  EXPECT_FALSE(come(normal, 0, 10).is_decided());  // it would fit, and so delay the first
  EXPECT_TRUE(come(normal, 0, 4).is_decided());
  EXPECT_FALSE(come(normal, 0, 4).is_decided());
  EXPECT_TRUE(come(normal, 0, 4, 0, 0.001).is_decided());
  leave(holder);
  EXPECT_TRUE(first.is_decided());
}

TEST_F(LineTest, WhatCouldNeverFitIsRefused) {
  Line::Place& place = come(normal, 0, 65);
  ASSERT_TRUE(place.is_decided());
  EXPECT_THROW(place.take(), Error);
}

TEST_F(LineTest, AHolderLeavesSoonForAHigherPriorityAndInTimeForAny) {
  come(normal, 0);
  EXPECT_FALSE(line_.outstays(normal, 0, 1e6));
  come(normal, 1);
  EXPECT_FALSE(line_.outstays(low, 1, 1.1));
  EXPECT_TRUE(line_.outstays(low, 0, 1.1));
  EXPECT_FALSE(line_.outstays(normal, 0, 1.1));
  EXPECT_TRUE(line_.outstays(normal, 0, 10));
  EXPECT_FALSE(line_.outstays(high, 0, 1.1));
  EXPECT_TRUE(line_.outstays(high, 0, 10));
}

TEST_F(LineTest, ADebtCountsOnlyWhileOthersWaitedAndIsRepaidByWeight) {
  come(high, 0);
  EXPECT_EQ(line_.debt_of(0, 3600), 0);
  come(low, 3600, 56, 10);
  EXPECT_EQ(line_.debt_of(0, 3602), 2);
  EXPECT_FALSE(line_.outstays(high, 0, 3749));
  EXPECT_TRUE(line_.outstays(high, 0, 3751));
}

}  // namespace
}  // namespace headrace

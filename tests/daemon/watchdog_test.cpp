#include "daemon/jobs/watchdog.hpp"

#include <gtest/gtest.h>

#include <functional>

namespace headrace::jobs {
namespace {

using namespace std::chrono_literals;
using Duration = Watchdog::Duration;

constexpr Duration kNever = 1h;

/// How long it takes to condemn a worker that was heard once, and then does `act` at each tick.
Duration time_to_verdict(Duration timeout, bool runs_segments,
                         const std::function<void(Watchdog&, double seconds)>& act) {
  Watchdog dog;
  dog.hear_heartbeat();
  Duration now = 0s;
  for (; now < kNever; now += Watchdog::kTick) {
    act(dog, std::chrono::duration<double>(now).count());
    if (dog.tick(timeout, runs_segments)) break;
  }
  return now;
}

TEST(Watchdog, NoticesSilenceWithinSecondsWhateverTheTimeout) {
  const auto silence = [](Watchdog&, double) {};
  EXPECT_EQ(time_to_verdict(10min, false, silence), 15s);
  EXPECT_EQ(time_to_verdict(5s, false, silence), 5s);
  EXPECT_EQ(time_to_verdict(1ms, false, silence), 2s);
}

TEST(Watchdog, LetsAWorkerWaitForEver) {
  EXPECT_EQ(time_to_verdict(1s, false, [](Watchdog& dog, double) { dog.hear_heartbeat(); }),
            kNever);
  EXPECT_EQ(time_to_verdict(1s, true, [](Watchdog& dog, double) { dog.hear_usage(0); }), kNever);
}

TEST(Watchdog, NoticesAnOperationThatDoesNotEnd) {
  const Duration time = time_to_verdict(1min, true, &Watchdog::hear_usage);
  EXPECT_GT(time, 60s);
  EXPECT_LT(time, 62s);
}

TEST(Watchdog, NoticesAnEngineThatNoLongerReports) {
  EXPECT_EQ(time_to_verdict(1min, true, [](Watchdog& dog, double) { dog.hear_heartbeat(); }), 1min);
}

TEST(Watchdog, ForgivesAStallThatEndsWithASuspension) {
  const auto suspended = [](Watchdog& dog, double now) { dog.hear_usage(now == 5 ? 1e6 : 0); };
  EXPECT_EQ(time_to_verdict(1s, true, suspended), kNever);
}

}  // namespace
}  // namespace headrace::jobs

#include "core/pipeline/lane.hpp"

#include <gmock/gmock.h>

#include <future>
#include <latch>
#include <optional>
#include <vector>

namespace headrace {
namespace {

TEST(Lane, ABusyDriverHoldsUpNoCallerAndKeepsTheOrder) {
  std::promise<void> driver;
  const std::future<void> driver_is_free = driver.get_future();
  std::latch ended(2);
  const auto device = open_device("cpu");
  std::optional<Lane> lane;
  ThreadPool issuer("issue", 1);
  lane.emplace(device->make_stream(Urgency::ordinary), issuer);

  std::vector<int> order;
  const auto note = [&](int number) {
    return [&, number](const Outcome& /*outcome*/) {
      order.push_back(number);
      ended.count_down();
    };
  };
  auto waited = std::future_status::deferred;
  const auto wait_for_driver = [&](Stream& /*stream*/) {
    waited = driver_is_free.wait_for(std::chrono::minutes(1));
  };
  lane->submit("first", wait_for_driver, note(1));
  lane->submit("second", [](Stream& /*stream*/) {}, note(2));
  driver.set_value();
  ended.wait();
  EXPECT_EQ(waited, std::future_status::ready);
  EXPECT_THAT(order, testing::ElementsAre(1, 2));
}

}  // namespace
}  // namespace headrace

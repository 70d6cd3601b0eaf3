#include "core/device/locality.hpp"

#include <gtest/gtest.h>

#include <vector>

namespace headrace {
namespace {

std::vector<int> near_among(int first, int last, std::string_view list) {
  cpu_set_t allowed{};
  for (int core = first; core <= last; ++core) CPU_SET(core, &allowed);
  const std::optional<cpu_set_t> near = near_cores(allowed, list);
  std::vector<int> cores;
  for (int core = 0; near && core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &*near)) cores.push_back(core);
  }
  return cores;
}

TEST(Locality, KeepsToTheAllowedCoresOfTheNode) {
  EXPECT_EQ(near_among(1, 8, "0-2,5,7-12"), (std::vector{1, 2, 5, 7, 8}));
  EXPECT_EQ(near_among(0, 127, "16-31").size(), 16);
}

TEST(Locality, LeavesThreadsAloneWhereTheNodeOffersFewCores) {
  EXPECT_TRUE(near_among(0, 7, "6-40").empty());
  EXPECT_TRUE(near_among(0, 7, "32-63").empty());
  EXPECT_TRUE(near_among(0, 7, "").empty());
}

}  // namespace
}  // namespace headrace

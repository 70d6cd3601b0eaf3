#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "daemon/jobs/retries.hpp"
#include "daemon/jobs/targets.hpp"
#include "daemon/jobs/waiting_line.hpp"

namespace headrace::jobs {
namespace {

using namespace std::chrono_literals;
using proto::Json;
using testing::ElementsAre;
using Class = WaitingLine::Class;

Json series(const char* folder, const char* prefix, const char* suffix) {
  return {{"folder", folder}, {"prefix", prefix}, {"suffix", suffix}};
}

/// Checks too that their order does not matter, and that a release ends the clash.
bool clash(const Json& a, const Json& b) {
  const auto refuses = [](const Json& first, const Json& second) {
    Targets targets;
    const store::Ticket writer;
    const Targets::Claim claim = targets.claim({{"y", first}}, writer);
    const bool found = targets.find_clash({{"z", second}}).has_value();
    targets.release(claim);
    EXPECT_FALSE(targets.find_clash({{"z", second}}));
    return found;
  };
  EXPECT_EQ(refuses(a, b), refuses(b, a));
  return refuses(a, b);
}

TEST(Targets, PathsClashWhenOneHoldsTheOther) {
  EXPECT_TRUE(clash("/d/y.npy", "/d/y.npy"));
  EXPECT_TRUE(clash("/d/y.zarr", "/d/y.zarr/group/a"));
  EXPECT_TRUE(clash(Json::array({"/d/a", "/d/b"}), "/d/b"));
  EXPECT_FALSE(clash("/d/y.zarr/a", "/d/y.zarr/b"));
  EXPECT_FALSE(clash("/d/y", "/d/y.npy"));
  EXPECT_FALSE(clash("/d/y", "/d/y2/a"));
}

TEST(Targets, ASeriesHasEveryNumberedNameAndNoOther) {
  const Json frames = series("/d/out", "f_", ".npy");
  for (const char* path : {"/d/out/f_007.npy", "/d/out/f_7.npy/a", "/d/out", "/d"}) {
    EXPECT_TRUE(clash(frames, path)) << path;
  }
  for (const char* path : {"/d/out/f_.npy", "/d/out/f_mean.npy", "/d/out/more/f_1.npy"}) {
    EXPECT_FALSE(clash(frames, path)) << path;
  }
  EXPECT_TRUE(clash(series("/", "", ".npy"), "/1.npy"));
}

TEST(Targets, SeriesClashWhenTheyCanShareAName) {
  EXPECT_TRUE(clash(series("/d", "f", ".tif"), series("/d", "f", ".tif")));
  EXPECT_TRUE(clash(series("/d", "f", ".tif"), series("/d", "f10", ".tif")));
  EXPECT_TRUE(clash(series("/d", "a", "_1.tif"), series("/d", "a1_", ".tif")));
  EXPECT_FALSE(clash(series("/d", "f", ".tif"), series("/d", "f1_", ".tif")));
  EXPECT_FALSE(clash(series("/d", "", "_1.tif"), series("/d", "", "_2.tif")));
  EXPECT_FALSE(clash(series("/d", "f", ".tif"), series("/d/sub", "f", ".tif")));
}

class Line : public testing::Test {
 public:
  void add(Class kind, int count) {
    for (int i = 0; i < count; ++i) line.add(kind, ++last);
  }
  std::vector<store::Serial> take(int count, WaitingLine::Clock::duration each) {
    std::vector<store::Serial> taken;
    for (int i = 0; i < count; ++i, now += each) {
      taken.push_back(line.take(line.overdue(now).value_or(*line.highest()), now));
    }
    return taken;
  }

  WaitingLine line;
  store::Serial last = 0;
  WaitingLine::Clock::time_point now;
};

TEST_F(Line, GoesByClassAndThenAgeHoweverLongEachTakes) {
  add(Class::low, 1);
  add(Class::normal, 2);
  add(Class::interrupted, 1);
  add(Class::high, 2);
  EXPECT_THAT(take(6, 1h), ElementsAre(5, 6, 4, 2, 3, 1));
  EXPECT_FALSE(line.highest());
}

TEST_F(Line, ABriefBurstKeepsItsOrder) {
  add(Class::low, 1);
  add(Class::high, 100);
  EXPECT_EQ(take(101, 1ms).back(), 1);
}

TEST_F(Line, UnderAFloodEveryClassGetsAShareAndHighKeepsMost) {
  for (const Class kind : WaitingLine::kClasses) add(kind, 1000);
  take(200, 1s);
  for (const Class kind : {Class::interrupted, Class::normal, Class::low}) {
    EXPECT_THAT(1000 - line.jobs(kind).size(), testing::AllOf(testing::Ge(8), testing::Le(13)));
  }
}

TEST(Retries, OnlyALossAloneCountsButEachLengthensTheProbation) {
  store::Tally tally;
  count_loss(tally, false, 0);
  EXPECT_EQ(tally.strikes, 0);
  EXPECT_EQ(probation_of(tally), 30s);
  count_loss(tally, true, 0);
  EXPECT_EQ(tally.strikes, 1);
  EXPECT_EQ(probation_of(tally), 120s);
  EXPECT_FALSE(has_lost_too_often(tally, 1));
  for (int i = 0; i < 100; ++i) count_loss(tally, false, 0);
  EXPECT_TRUE(has_lost_too_often(tally, 5));
  EXPECT_GT(probation_of(tally), 24h * 100);
}

TEST(Retries, TheCountStartsAgainOnlyPastTheFurthestCheckpoint) {
  store::Tally tally;
  for (const int resumed : {0, 0, 50}) count_loss(tally, true, resumed);
  EXPECT_EQ(tally.strikes, 1);
  for (const int resumed : {50, 0, 50}) count_loss(tally, true, resumed);
  EXPECT_EQ(tally.strikes, 4);
}

}  // namespace
}  // namespace headrace::jobs

#include "daemon/status/advice.hpp"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <string>

#include "proto/report.hpp"

namespace headrace::status {
namespace {

using proto::Json;
using testing::HasSubstr;

/// About a job of 10 s whose tiles flowed between the two times, with `changes` to its report.
std::string advice_on(const char* changes, double first = 0, double last = 10) {
  Json report = proto::new_report("");
  report.merge_patch(Json::parse(R"({
      "state": "succeeded", "seconds": 10, "passes": 1, "tiles": 100, "overlap": 0.9,
      "bottleneck": "read", "stages": {"read": {"busy_seconds": 6, "overlapped_seconds": 5}}})"));
  report.merge_patch(Json::parse(changes));
  const proto::Strip strip{.start = 500 + first, .step = last - first, .levels = "ZZZZZ"};
  return std::string(advice(report, {500, {strip}}));
}

TEST(Advice, NamesTheBottleneckOfAJobThatOverlaps) {
  EXPECT_THAT(advice_on("{}"), HasSubstr("Reading"));
  EXPECT_THAT(advice_on(R"({"bottleneck": "h2d"})"), HasSubstr("Copying to"));
  EXPECT_THAT(advice_on(R"({"bottleneck": "compute"})"), HasSubstr("Computing"));
  EXPECT_THAT(advice_on(R"({"bottleneck": "d2h"})"), HasSubstr("Copying from"));
  EXPECT_THAT(advice_on(R"({"bottleneck": "write"})"), HasSubstr("Writing"));
}

TEST(Advice, TellsTheCausesOfLowOverlapApart) {
  EXPECT_THAT(advice_on(R"({"overlap": 0.2})"), HasSubstr("often waited"));
  EXPECT_THAT(advice_on(R"({"overlap": 0.2, "tiles": 2})"), HasSubstr("too few tiles"));
  EXPECT_THAT(advice_on(R"({"overlap": 0, "stages": {"read": {"overlapped_seconds": 0}}})"),
              HasSubstr("took turns"));
  EXPECT_THAT(advice_on(R"({"overlap": 0.2, "stages": {"read": {"busy_seconds": 9}}})"),
              HasSubstr("Reading"));
}

TEST(Advice, BlamesNoStageForTimeWithoutTiles) {
  EXPECT_THAT(advice_on("{}", 8, 10), HasSubstr("before the first tile"));
  EXPECT_THAT(advice_on("{}", 0, 2), HasSubstr("after the last tile"));
  EXPECT_THAT(advice_on(R"({"state": "running"})", 0, 2), HasSubstr("Nothing has moved"));
  EXPECT_THAT(advice_on(R"({"seconds": 0.01})"), HasSubstr("too short"));
}

}  // namespace
}  // namespace headrace::status

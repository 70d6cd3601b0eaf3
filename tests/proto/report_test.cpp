#include "proto/report.hpp"

#include <gtest/gtest.h>

#include "proto/rpc.hpp"

namespace headrace::proto {
namespace {

Json usage_of(double span, double hidden, double hideable) {
  Json usage{{"tiles", 7},           {"span_seconds", span},   {"hidden_seconds", hidden},
             {"peak_host_bytes", 2}, {"peak_device_bytes", 1}, {"hideable_seconds", hideable}};
  for (const char* stage : kStageNames) {
    for (const char* figure : {"bytes", "busy_seconds", "overlapped_seconds", "limiting_seconds"}) {
      usage["stages"][stage][figure] = 0;
    }
  }
  return usage;
}

Json report_of(const Json& usage) {
  Json report = new_report("id");
  record_usage(report, usage);
  return report;
}

TEST(Report, OverlapIsTheShareOfHideableTimeThatWasHidden) {
  EXPECT_EQ(report_of(usage_of(10, 3, 4))["overlap"], 0.75);
  EXPECT_EQ(report_of(usage_of(10, -1, 4))["overlap"], 0.0);
  EXPECT_EQ(report_of(usage_of(10, 0.5, 0.5))["overlap"], 1.0);
}

TEST(Report, OverlapIsNullWithNothingToHide) {
  EXPECT_TRUE(report_of(usage_of(10, 0.4, 0.49))["overlap"].is_null());
  EXPECT_TRUE(report_of(usage_of(0, 0, 0))["overlap"].is_null());
}

TEST(Report, TheBottleneckIsWhatTheOthersWaitedFor) {
  Json usage = usage_of(1, 0, 0);
  EXPECT_TRUE(report_of(usage)["bottleneck"].is_null());
  usage["stages"]["h2d"]["busy_seconds"] = 9;
  EXPECT_EQ(report_of(usage)["bottleneck"], "h2d");
  usage["stages"]["write"]["limiting_seconds"] = 1;
  EXPECT_EQ(report_of(usage)["bottleneck"], "write");
}

TEST(Rpc, ValuesCrossTheSocketUnchanged) {
  const std::string text =
      R"({"z":[18446744073709551615,-9223372036854775808,0,-0.0,5e-324,1.7976931348623157e+308],)"
      R"("a":{"":null,"b":[true,[],{}]},"text":"é\u0000\n","third":0.3333333333333333})";
  const Json parsed = parse_trusted(text);
  EXPECT_EQ(to_text(parsed), text);
  EXPECT_TRUE(parsed["z"][2].is_number_unsigned());
  EXPECT_THROW(parse_trusted(text.substr(0, text.size() - 1)), Failure);
}

TEST(Rpc, AFailureCrossesTheSocketWithItsPlace) {
  Failure sent("budget", "too {}", "small");
  sent.place = {{"compute", "y"}, 4};
  const Failure received = answer_from(parse_trusted(error_line(1, sent))).failure.value();
  EXPECT_EQ(received.kind, "budget");
  EXPECT_EQ(received.message, "too small");
  EXPECT_EQ(received.place, sent.place);
}

}  // namespace
}  // namespace headrace::proto

#include "proto/text.hpp"

#include <gtest/gtest.h>

namespace headrace::proto {
namespace {

TEST(Sizes, ReadDecimalAndBinaryUnits) {
  EXPECT_EQ(parse_size("4096"), 4096);
  EXPECT_EQ(parse_size("64KiB"), 65536);
  EXPECT_EQ(parse_size("2 gib"), std::int64_t{2} << 30);
  EXPECT_EQ(parse_size("1.5GB"), 1'500'000'000);
  EXPECT_EQ(parse_size("1e6"), 1'000'000);
}

TEST(Sizes, RefuseWhatIsAmbiguousOrAbsurd) {
  for (const char* text : {"", "GiB", "2G", "1,5GB", "-1", "1.5", "nan", "inf", "9999PiB", "1 2"}) {
    EXPECT_EQ(parse_size(text), std::nullopt) << text;
  }
}

TEST(Sizes, PrintInTheLargestUnitThatFits) {
  EXPECT_EQ(format_size(1023), "1023 B");
  EXPECT_EQ(format_size(1536), "1.5 KiB");
  EXPECT_EQ(format_size(std::int64_t{96} << 30), "96.0 GiB");
}

TEST(Durations, ReadSecondsAndUnits) {
  EXPECT_EQ(parse_duration("30"), 30);
  EXPECT_EQ(parse_duration("250ms"), 0.25);
  EXPECT_EQ(parse_duration("1.5 min"), 90);
  EXPECT_EQ(parse_duration("7d"), 7 * 86'400);
  for (const char* text : {"", "s", "-1", "nan", "inf", "1,5s", "1h30m", "3w", "99999d"}) {
    EXPECT_EQ(parse_duration(text), std::nullopt) << text;
  }
}

TEST(Durations, PrintInTheLargestUnitThatDivides) {
  EXPECT_EQ(format_duration(90), "90 s");
  EXPECT_EQ(format_duration(600), "10 min");
  EXPECT_EQ(format_duration(0.25), "250 ms");
  EXPECT_EQ(format_duration(0), "0 s");
}

TEST(Nearest, ForgivesSwapsCaseAndOmissions) {
  const std::vector<std::string> known{"inputs", "outputs", "options", "mean", "min"};
  EXPECT_EQ(nearest("ouptuts", known), "outputs");
  EXPECT_EQ(nearest("INPUT", known), "inputs");
  EXPECT_EQ(nearest("maen", known), "mean");
  EXPECT_EQ(nearest("telescope", known), std::nullopt);
}

TEST(Printable, SpellsOutControlsAndKeepsLetters) {
  EXPECT_EQ(printable("a\nb\x1b[2J\u009b"), "a\\x0ab\\x1b[2J\\x9b");
  EXPECT_EQ(printable("a\u2028b"), "a\\u2028b");
  EXPECT_EQ(printable("µ größe 数"), "µ größe 数");
}

TEST(Printable, SpellsOutWhatIsNotUtf8) {
  EXPECT_EQ(printable("\xB0 \x9B[2J \xC0\x8A \xED\xA0\x80 \xE6µ\xE6"),
            R"(\xb0 \x9b[2J \xc0\x8a \xed\xa0\x80 \xe6µ\xe6)");
}

TEST(Shortened, KeepsWholeCharacters) {
  EXPECT_EQ(shortened("aµ", 3), "aµ");
  EXPECT_EQ(shortened("aµb", 3), "aµ...");
  EXPECT_EQ(shortened("aµb", 2), "a...");
}

}  // namespace
}  // namespace headrace::proto

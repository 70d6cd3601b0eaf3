#include "proto/job.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "proto/document.hpp"
#include "proto/tree_builder.hpp"

namespace headrace::proto {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

Json job_of(const std::string& text) {
  const Document document("job", text);
  return document.locating([&] { return checked_job(document.value(), "/data"); });
}

std::string refusal_of(const std::string& text) {
  try {
    return "accepted: " + to_text(job_of(text));
  } catch (const Failure& failure) {
    return failure.headline();
  }
}

/// "LINE:COLUMN" of the word "bad" in the expression `y`, as the engine would point to it.
std::string position_of_bad(const std::string& text) {
  const Document document("job", text);
  const std::string expression = expression_text(document.value()["compute"]["y"]).value();
  Failure failure(kind::kInvalid, "bad");
  failure.place = {{"compute", "y"}, expression.find("bad")};
  document.locate(failure);
  return fmt::format("{}:{}", failure.location->line, failure.location->column);
}

TEST(Job, TakesOneNormalFormThatKeepsItsOrder) {
  const Json job = job_of(R"(
inputs:
  z: z.npy
  a: {path: /raw/a, dtype: uint16, shape: [-1.0, "4"], offset: 1KiB}
compute: {on: 1e3, w: [[1, 2.0], [-3, true]]}
outputs: {on: "-", w: w.npy}
options: {overwrite: yes, chunk: 1.5MB, buffers: ~}
)");
  EXPECT_EQ(job, Json::parse(R"({
    "inputs": {"z": {"path": "/data/z.npy"},
               "a": {"path": "/raw/a", "dtype": "uint16", "shape": [-1, 4], "offset": 1024}},
    "compute": {"on": "1e3", "w": "[[1, 2.0], [-3, True]]"},
    "outputs": {"on": "-", "w": {"path": "/data/w.npy"}},
    "options": {"overwrite": true, "chunk": 1500000}})"));
  EXPECT_EQ(checked_job(job), job);
}

TEST(Job, MeansTheSameOnTheSocketAsInAFile) {
  const std::string text =
      R"({"compute": {"a": 2.0, "b": [1, false], "c": 3}, "outputs": {"a": "/\ud83d\ude00"}})";
  EXPECT_EQ(checked_job(parse_json(text).value), job_of(text));
  EXPECT_EQ(job_of(text)["compute"], (Json{{"a", "2.0"}, {"b", "[1, False]"}, {"c", "3"}}));
}

TEST(Job, ExpandsAliases) {
  const Json job = job_of(
      "inputs: {a: {path: a, shape: &s [2, 3]}, b: {path: b, shape: *s}}\n"
      "outputs: {a: '-'}\n---\n");
  EXPECT_EQ(job["inputs"]["b"]["shape"], Json::array({2, 3}));
}

TEST(Job, AttributesHaveTheirYamlTypes) {
  const Json job = job_of(R"(
compute: {k: &k 0.50}
outputs:
  k:
    path: 1e3
    attrs:
      numbers: [*k, 1e3, +7, -2, 0x1F, 0o17, 5., 18446744073709551615, .nan, -.inf]
      text: ["0.5", 'true', !!str 1, yes, 1.2.3, 2024-01-31, 12:30, nan, 1e999, --1, 0x, ""]
      1: {a: [True, false, ~]}
      gone:
)");
  EXPECT_EQ(to_text(job["outputs"]["k"]), to_text(Json::parse(R"({"path": "/data/1e3", "attrs": {
    "numbers": [0.5, 1000.0, 7, -2, 31, 15, 5.0, 18446744073709551615, "NaN", "-Infinity"],
    "text": ["0.5", "true", "1", "yes", "1.2.3", "2024-01-31", "12:30", "nan", "1e999", "--1", "0x",
             ""],
    "1": {"a": [true, false, null]}, "gone": null}})")));
  EXPECT_EQ(job["compute"]["k"], "0.50");
  EXPECT_EQ(checked_job(job), job);
}

TEST(Job, NothingMeansNoCompressorOrAWholeAxis) {
  for (const char* none : {"none", "None", "null", "~", "false", "False", "off"}) {
    const Json job = job_of(
        fmt::format("outputs: {{a: {{path: a, compressor: {}, chunks: [null, 64, None]}}}}", none));
    EXPECT_EQ(to_text(job["outputs"]["a"]),
              R"({"path":"/data/a","compressor":"none","chunks":[-1,64,-1]})");
  }
}

TEST(Job, RefusalsGiveThePositionAndTheCause) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"\nouputs: {}", "job:2:1: ouputs: unknown key; did you mean 'outputs'?"},
      {"inputs:\n  a: {path: a, dtpye: f4}", "job:2:16: inputs.a.dtpye: unknown key; did you"},
      {"inputs:\n  a: {dtype: f4}", "job:2:6: inputs.a: 'path' is missing"},
      {"inputs:\n  a: x\n  a: y", "job:3:3: the key 'a' is repeated"},
      {"inputs: {a: a}", "job:1:1: 'outputs' is missing"},
      {"inputs: [a]", "job:1:9: inputs: expected a mapping from names, not a list"},
      {"inputs: {a: \xE9}", "job:1:13: inputs.a: expected text in UTF-8"},
      {R"(inputs: {a: "a\0b"})", "job:1:14: inputs.a: expected text with no NUL"},
      {"outputs: {}", "job:1:10: outputs: expected at least one output"},
      {"outputs:\n  a:\n", "job:2:3: outputs.a: expected a path, or \"-\" in quotes"},
      {"inputs: {a: []}", "job:1:13: inputs.a: expected at least one path"},
      {"outputs: {a: {compressor: true}}", "job:1:27: outputs.a.compressor: expected a name such"},
      {"outputs: {a: {attrs: {b: \xB0}}}", "job:1:26: outputs.a.attrs.b: expected text in UTF-8"},
      {"options: {buffers: 0}", "job:1:20: options.buffers: expected a whole number from 1"},
      {"options: {chunk: 2G}", "job:1:18: options.chunk: expected a size such as"},
      {"options: {precision: half}", "job:1:22: options.precision: expected"},
      {"outputs: {a: b}\n---\ninputs: {}", "job:3:1: the file holds more than one document"},
      {"", "job:1:1: expected a job"}};
  for (const auto& [text, start] : cases) EXPECT_THAT(refusal_of(text), StartsWith(start));
}

TEST(Job, WhatYamlTripsOverSuggestsQuotes) {
  for (const char* value : {"*a", "> 3", "x[1: 3]", "[1, 2] * x", "{a}", "{{x}}", "-"}) {
    EXPECT_THAT(refusal_of(fmt::format("compute:\n  y: {}\noutputs: {{y: y}}\n", value)),
                testing::AllOf(StartsWith("job:2:"), HasSubstr("in quotes")));
  }
}

TEST(Job, TheSocketRefusesARelativePath) {
  EXPECT_THAT([] { checked_job(Json::parse(R"({"outputs": {"a": "a.npy"}})")); },
              testing::ThrowsMessage<Failure>(HasSubstr("expected an absolute path")));
}

TEST(Job, LimitsAreNamed) {
  EXPECT_THAT(refusal_of(std::string(100'000, '[')), HasSubstr("32 levels"));
  EXPECT_THAT(refusal_of("[a]: 1"), HasSubstr("job:1:1: a key must be text"));
  EXPECT_THAT(refusal_of("? " + std::string(1025, 'k') + "\n: 1"), HasSubstr("1024 bytes"));
  EXPECT_THAT(refusal_of(std::string(33, '[') + std::string(33, ']')), HasSubstr("32 levels"));
  EXPECT_THAT(refusal_of("a: &a [*a]"), HasSubstr("cannot hold itself"));

  std::string wide;
  for (std::size_t i = 0; i <= kMaxEntries; ++i) wide += fmt::format("k{}: 1\n", i);
  EXPECT_THAT(refusal_of(wide), HasSubstr("4096 entries"));

  std::string doubling = fmt::format("k0: &k0 {}\n", std::string(1000, 'x'));
  for (int i = 1; i < 30; ++i) doubling += fmt::format("k{0}: &k{0} [*k{1}, *k{1}]\n", i, i - 1);
  EXPECT_THAT(refusal_of(doubling), HasSubstr("aliases expand past the limit"));
}

TEST(Position, FollowsAnExpressionThroughEveryStyle) {
  EXPECT_EQ(position_of_bad("compute:\n  y: a + bad"), "2:10");
  EXPECT_EQ(position_of_bad("compute:\n  y: a +\n    b + bad"), "3:9");
  EXPECT_EQ(position_of_bad("compute:\n  y: 'f(''wrap'', bad)'"), "2:19");
  EXPECT_EQ(position_of_bad("compute:\n  y: \"f(\\\"a\\\",\\nn, bad)\""), "2:20");
  EXPECT_EQ(position_of_bad("compute:\n  y: |  # a\n    a\n\n    + bad\n"), "5:7");
  EXPECT_EQ(position_of_bad("compute:\n  y: >-\n    a\n    + bad\n"), "4:7");
  EXPECT_EQ(position_of_bad("compute:\n  y: [1,2,  bad]"), "2:13");
  EXPECT_EQ(position_of_bad("compute:\n  x: &e a + bad\n  y: *e"), "3:6");
}

TEST(Position, CountsCharactersAsAnEditorDoes) {
  EXPECT_EQ(position_of_bad("\xEF\xBB\xBF{compute: {y: µ + bad}}"), "1:19");
  EXPECT_EQ(position_of_bad("compute:\r\n  y: a +\r\n    bad\r\n"), "3:5");
  EXPECT_EQ(location_of("job", "a\n\tµ\x1b + bad\r\nc", 9).excerpt,
            "   µ\\x1b + bad\n"
            "           ^");
}

}  // namespace
}  // namespace headrace::proto

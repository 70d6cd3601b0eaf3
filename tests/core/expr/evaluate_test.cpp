#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/core/expr/fixture.hpp"

namespace headrace {
namespace {

using Evaluate = ExpressionTest;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST_F(Evaluate, DefinitionsComeInAnyOrder) {
  const Evaluation result = run({{"c", "b * a"}, {"b", "a + 1"}, {"a", "-x"}});
  EXPECT_EQ(named(result, "c"), node("(-x + 1) * -x"));
  EXPECT_EQ(result.arrays.front().name, "x");
  EXPECT_EQ(result.arrays.back().name, "a");
}

TEST_F(Evaluate, ALongChainOfNamesNeedsNoStack) {
  std::vector<Definition> chain;
  chain.reserve(50'001);
  for (int n = 0; n < 50'000; ++n) {
    chain.push_back({fmt::format("a{}", n), fmt::format("a{}", n + 1)});
  }
  chain.push_back({"a50000", "x"});
  EXPECT_EQ(named(run(chain), "a0"), node("x"));
}

TEST_F(Evaluate, NamesCannotDoubleATupleWithoutLimit) {
  std::vector<Definition> doubling{{"t0", "1"}};
  for (int n = 0; n < 60; ++n) {
    doubling.push_back({fmt::format("t{}", n + 1), fmt::format("t{0}, t{0}", n)});
  }
  EXPECT_THAT(failure(doubling).what(), HasSubstr("limit of 65536 items"));
}

TEST_F(Evaluate, ACycleIsNamed) {
  const Error error = failure({{"a", "b"}, {"b", "c + 1"}, {"c", "x * b"}});
  EXPECT_THAT(error.what(), HasSubstr("cycle: b -> c -> b"));
  EXPECT_EQ(error.place->section, "compute");
  EXPECT_EQ(error.place->key, "c");
  EXPECT_EQ(error.place->offset, 4);
  EXPECT_THAT(failure({{"a", "a"}}).what(), HasSubstr("a -> a"));
}

TEST_F(Evaluate, NamesAreCheckedOnce) {
  EXPECT_THAT(failure({{"x", "1"}}).what(), HasSubstr("'x' is defined twice"));
  EXPECT_THAT(failure({{"a", "1"}, {"b, a", "1, 2"}}).what(), HasSubstr("'a' is defined twice"));
  for (const char* name : {"2a", "a b", "a.b", "None", "and", "a,,b"}) {
    EXPECT_THAT(failure({{name, "1"}}).what(), HasSubstr("not a valid name")) << name;
  }
  add_input("bad name", DType::int8, {});
  EXPECT_EQ(refusal("1").place->section, "inputs");
}

TEST_F(Evaluate, AJobsNameHidesAConstantButNotACall) {
  const Evaluation result = run({{"mean", "mean(x)"}, {"e", "x - mean"}, {"in", "e * mean(e)"}});
  EXPECT_EQ(named(result, "in"), node("(x - x.mean()) * (x - x.mean()).mean()"));
}

TEST_F(Evaluate, SeveralNamesUnpack) {
  const Evaluation result =
      run({{"rows, columns", "x.shape"}, {"a,_ , b", "x"}, {"q, r", "divmod(u, rows)"}});
  EXPECT_EQ(named(result, "columns"), node("4"));
  EXPECT_EQ(named(result, "b"), node("x[2]"));
  EXPECT_EQ(named(result, "r"), node("u % 3"));
  EXPECT_EQ(named(result, "_"), nullptr);
  EXPECT_THAT(failure({{"a, b", "x"}}).what(), HasSubstr("shape (3, 4) into 2 names"));
  EXPECT_THAT(failure({{"a, b", "1"}}).what(), HasSubstr("cannot unpack 1"));
  EXPECT_THAT(failure({{"a, b", "big"}}).what(), HasSubstr("the limit is 64"));
}

TEST_F(Evaluate, APythonValueStaysOneUnderAName) {
  const Evaluation result = run({{"k", "2.5"},
                                 {"y", "x * k"},
                                 {"mode", "'wrap'"},
                                 {"size", "1, 3"},
                                 {"f", "uniform_filter(x, size, mode=mode)"}});
  EXPECT_EQ(type_of(named(result, "k")), "float64()");
  EXPECT_EQ(type_of(named(result, "y")), "float32(3, 4)");
  EXPECT_EQ(type_of(named(result, "size")), "int64(2,)");
  EXPECT_EQ(named(result, "mode"), nullptr);
  EXPECT_EQ(named(result, "f"), node("uniform_filter1d(x, 3, mode='wrap')"));
}

TEST_F(Evaluate, UnknownWordsCarryTheKnownOnes) {
  struct Case {
    std::string text;
    std::size_t offset;
    std::string word;
    std::string meant;
  };
  for (const auto& [text, offset, word, meant] : std::vector<Case>{
           {"x + bug", 4, "bug", "big"},
           {"1 + maen(x)", 4, "maen", "mean"},
           {"np.sqr(x)", 3, "sqr", "sqrt"},
           {"ndimage.sum(x)", 8, "sum", "uniform_filter"},
           {"x.shap", 2, "shap", "shape"},
           {"sum(x, axes=0)", 7, "axes", "axis"},
           {"x.astype('flaot32')", 2, "flaot32", "float32"},
           {"uniform_filter(x, mode='warp')", 0, "warp", "wrap"},
       }) {
    const Error error = refusal(text);
    EXPECT_THAT(error.what(), HasSubstr(word));
    EXPECT_EQ(error.place->offset, offset) << text;
    ASSERT_TRUE(error.misspelling) << text;
    EXPECT_EQ(error.misspelling->word, word);
    EXPECT_THAT(error.misspelling->known, Contains(meant));
  }
}

TEST_F(Evaluate, RefusalsNameTheCause) {
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"x + v", "shapes (3, 4) and (5,) do not broadcast"},
           {"x @ v", "(3, 4) and (5,)"},
           {"u + 256", "256 is out of bounds for uint8"},
           {"u * -1", "-1 is out of bounds for uint8"},
           {"i ** -1", "negative integer powers"},
           {"x & 1", "bitwise_and is not defined for float32"},
           {"floor(z)", "floor is not defined for complex64"},
           {"-(x > 0)", "use ~"},
           {"x * (1 / 0)", "division by zero"},
           {"sum(x, where=x > 0)", "'where' of sum() is not supported"},
           {"sin(x, x)", "'out' of sin() is not supported"},
           {"less(x, 1, dtype=int8)", "dtype=int8"},
           {"sum(x, 0, axis=0)", "given 'axis' twice"},
           {"where(x)", "needs the argument 'x'"},
           {"angle(z, 1, 2)", "at most 2 positional"},
           {"sum(x, axis=2)", "axis 2 is out of bounds"},
           {"sum(x, axis=(0, -2))", "repeats axis 0"},
           {"max(x, u)", "axis must be an integer, not an array"},
           {"max(x[:0])", "empty axis of shape (0, 4)"},
           {"x[3]", "index 3 is out of bounds for axis 0 of size 3"},
           {"x[0, 0, 0]", "too many"},
           {"x[x > 0]", "where(mask, x, fill)"},
           {"x[[0, 3]]", "index 3 is out of bounds for axis 0 of size 3"},
           {"x[::0]", "cannot be zero"},
           {"x.reshape(5, -1)", "(3, 4) to (5, -1)"},
           {"x[None, None, None, None, None, None, None]", "limit of 8"},
           {"broadcast_to(x, (2**40, 2**40, 3, 4))", "limit of 2^54"},
           {"x + [[1, 2], [3]]", "ragged"},
           {"x + None", "not None"},
           {"x(1)", "not a function"},
           {"x.sum", "call it"},
           {"uniform_filter(x, (3, 3, 3))", "one for each of 2 axes"},
           {"uniform_filter(x, 3, origin=2)", "origin must be from -1 to 1"},
           {"uniform_filter(x, 0)", "size must be from 1"},
       }) {
    EXPECT_THAT(refusal(text).what(), HasSubstr(message)) << text;
  }
}

TEST_F(Evaluate, WarnsWhereALargeArrayTurnsDouble) {
  for (const char* text : {"big / 2", "float32(big) - v[0]", "big - mean(big) + 1"}) {
    EXPECT_THAT(run({{"y", text}}).warnings, ElementsAre(HasSubstr("turns float64 by promotion")))
        << text;
  }
  for (const char* text :
       {"u / 2", "float32(big) / 2", "float64(big) * 2", "big.astype('f8')", "mean(big)"}) {
    EXPECT_THAT(run({{"y", text}}).warnings, IsEmpty()) << text;
  }
}

}  // namespace
}  // namespace headrace

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "core/expr/call.hpp"
#include "tests/core/expr/fixture.hpp"

namespace headrace {
namespace {

using CatalogTest = ExpressionTest;

constexpr std::array kLibraries{"numpy",        "scipy.ndimage", "builtins",
                                "numpy.linalg", "numpy.fft",     "headrace"};

TEST_F(CatalogTest, APathIsDefinedOnce) {
  EXPECT_THROW(catalog_.define_constant("numpy.pi", 3), Error);
}

TEST_F(CatalogTest, AnAddedFunctionIsFoundBareAndByItsPrefix) {
  catalog_.define("numpy.linalg.first", "a",
                  [](const Call& call) { return call.operate("[]", {call.array("a"), 0}); });
  EXPECT_EQ(node("first(x)"), node("x[0]"));
  EXPECT_EQ(node("np.linalg.first(x)"), node("x[0]"));
  EXPECT_THAT(refusal("np.first(x)").what(), testing::HasSubstr("numpy.first is unknown"));
}

// No function may trust its arguments.
TEST_F(CatalogTest, EveryFunctionTakesOrRefusesAnyArguments) {
  const std::vector<std::string> values{"x",  "z",      "u",    "x > 0",       "x[:0]", "i[0]",
                                        "-1", "2**100", "2.5",  "1j",          "None",  "'f4'",
                                        "()", "(1, 0)", "int8", "float(v[0])", "np"};
  int evaluated = 0;
  const auto attempt = [&](const std::string& text) {
    try {
      run({{"result", text}});
      ++evaluated;
    } catch (const Error& error) {
      EXPECT_EQ(error.kind, ErrorKind::invalid) << text << ": " << error.what();
      EXPECT_THAT(error.what(), testing::Not(testing::HasSubstr("limit of 20000"))) << text;
    }
  };
  for (const char* library : kLibraries) {
    for (const std::string& name : catalog_.names_in(library)) {
      start_afresh();
      for (const std::string& first : values) {
        attempt(fmt::format("{}({})", name, first));
        for (const std::string& second : values) {
          attempt(fmt::format("{}({}, {})", name, first, second));
        }
        attempt(fmt::format("{}(x, 1, {})", name, first));
      }
    }
  }
  EXPECT_GT(evaluated, 5000);
}

}  // namespace
}  // namespace headrace
